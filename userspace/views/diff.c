// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <math.h>

#include "base/message.h"

#define AMOUNT_WIDTH 14
#define MAX_CULPRITS 5

static void add_amount(const struct comparison *comparison, const char *sign, u64 weight,
		       struct buffer *text)
{
	AUTO_FREE struct buffer cell = { 0 };

	text_add(&cell, weight ? sign : "-");
	if (weight && comparison->profile->stream.summary.in_nanoseconds)
		text_add_duration(&cell, weight);
	else if (weight)
		text_add_count(&cell, weight);
	text_printf(text, " %*s", AMOUNT_WIDTH - 1, text_string(&cell));
}

static void add_amounts(const struct comparison *comparison, const struct tally *tally,
			struct buffer *text)
{
	u64 before = tally->baseline, after = tally->weight;

	add_amount(comparison, "", before, text);
	add_amount(comparison, "", after, text);
	add_amount(comparison, after < before ? "-" : "+", MAX(before, after) - MIN(before, after),
		   text);
}

static void add_side(struct buffer *text, u64 weight, u64 total)
{
	if (weight)
		add_share(text, 10, percent(weight, total), false);
	else
		text_printf(text, "%10s", "-");
}

/* What would be printed as -0.00 becomes 0.00. */
static double rounded(double size)
{
	return fabs(size) < 0.005 ? 0 : size;
}

static void add_figures(const struct comparison *comparison, const struct tally *tally,
			struct output *output)
{
	const struct tally *total = &comparison->profile->tree.total;
	struct change change = comparison_change(comparison, tally);
	bool has_colour = output->has_colour && change_is_significant(change);
	struct buffer *text = &output->text;

	if (comparison->is_absolute) {
		add_amounts(comparison, tally, text);
	} else {
		add_side(text, tally->baseline, total->baseline);
		add_side(text, tally->weight, total->weight);
	}
	if (has_colour)
		text_add(text, change.size > 0 ? COLOUR_HOT : COLOUR_COLD);
	text_printf(text, " %+8.2f%%%s %7.2f%% %c", rounded(change.size),
		    has_colour ? COLOUR_END : "", change.noise,
		    change_is_significant(change) ? '*' : ' ');
}

static void add_headings(const struct comparison *comparison, const struct columns *columns,
			 struct output *output)
{
	struct buffer *text = &output->text;

	text_printf(text, "# %s, %s. * marks a change beyond the noise.\n",
		    comparison->with_children ? "Children" : "Self",
		    comparison->is_absolute ? "with percentages of the earlier total" :
					      "as a share of each recording's total");
	if (comparison->is_absolute)
		text_add(text, "#       Before         After        Growth    Change    Noise  ");
	else
		text_add(text, "#   Before     After    Change    Noise  ");
	columns_add(columns, NULL, text);
	text_add_char(text, '\n');
	if (comparison->is_absolute) {
		add_figures(comparison, &comparison->profile->tree.total, output);
		text_add(text, "  [total]\n");
	}
}

static void add_fields(const struct table_options *options, const struct comparison *comparison,
		       const struct row *row, struct buffer *text)
{
	const struct tally *total = &comparison->profile->tree.total;
	AUTO_FREE struct buffer line = { 0 };

	if (row) {
		const struct tally *tally = compared_tally(comparison, row);
		struct change change = comparison_change(comparison, tally);

		text_printf(&line, "%llu\t%llu\t%.2f\t%.2f\t%.2f\t%.2f\t%d\t", tally->baseline,
			    tally->weight, percent(tally->baseline, total->baseline),
			    percent(tally->weight, total->weight), rounded(change.size),
			    change.noise, change_is_significant(change));
	} else {
		text_add(&line, "before\tafter\tbefore_percent\tafter_percent\tchange_percent\t"
				"noise_percent\tsignificant\t");
	}
	table_add_fields(options, &line, row, text);
}

static bool is_listed(const struct table_options *options, const struct comparison *comparison,
		      const struct row *row)
{
	return fabs(row_change(comparison, row).size) >= options->percent_limit;
}

void diff_write(const struct table_options *options, const struct comparison *comparison,
		struct output *output)
{
	const struct row *rows = comparison->table.rows.items;
	size_t count = comparison->table.rows.count;
	struct columns columns = options->columns;

	columns_fit(&columns, NULL);
	for (size_t i = 0; i < count; i++) {
		if (is_listed(options, comparison, &rows[i]))
			columns_fit(&columns, &rows[i]);
	}
	if (options->separator)
		add_fields(options, comparison, NULL, &output->text);
	else
		add_headings(comparison, &columns, output);
	for (size_t i = 0; i < count && output_if_full(output); i++) {
		if (!is_listed(options, comparison, &rows[i]))
			continue;
		if (options->separator) {
			add_fields(options, comparison, &rows[i], &output->text);
			continue;
		}
		add_figures(comparison, compared_tally(comparison, &rows[i]), output);
		columns_add(&columns, &rows[i], &output->text);
		text_add_char(&output->text, '\n');
	}
}

static bool exceeds(struct change change, double limit)
{
	return change.size > limit && change_is_significant(change);
}

bool diff_exceeds(const struct table_options *options, const struct comparison *comparison,
		  double limit)
{
	const struct selection *selection = comparison->profile->stream.epoch.selection;
	struct change change = comparison_change(comparison, &comparison->profile->tree.total);
	AUTO_FREE struct buffer name = { 0 };
	size_t count = 0;

	/* Where rows are chosen, the rest of the total is not in question. */
	if (exceeds(change, limit) && !selection->dsos.count && !selection->symbols.count) {
		note("over the limit of %g%%: %+.2f%%  [total]", limit, change.size);
		count++;
	}
	for (size_t i = 0; i < comparison->table.rows.count; i++) {
		const struct row *row = &comparison->table.rows.items[i];

		change = row_change(comparison, row);
		if (!exceeds(change, limit) || ++count > MAX_CULPRITS)
			continue;
		name.count = 0;
		columns_add(&options->columns, row, &name);
		note("over the limit of %g%%: %+.2f%%%s", limit, change.size, text_string(&name));
	}
	if (count > MAX_CULPRITS)
		note("and %zu more", count - MAX_CULPRITS);
	return count;
}
