// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <math.h>

struct diff {
	const struct table_options *options;
	struct tally total;
};

static const struct tally *compared(const struct diff *diff, const struct row *row)
{
	return diff->options->with_children ? &row->children : &row->self;
}

static double change(const struct diff *diff, const struct row *row)
{
	return percent(compared(diff, row)->weight, diff->total.weight) -
	       percent(compared(diff, row)->baseline, diff->total.baseline);
}

static int compare_changes(const void *first, const void *second, void *diff)
{
	double a = fabs(change(diff, first)), b = fabs(change(diff, second));

	return (a < b) - (a > b) ?: row_compare_names(first, second);
}

static void add_side(struct buffer *text, u64 weight, u64 total)
{
	if (weight)
		add_share(text, 10, percent(weight, total), false);
	else
		text_printf(text, "%10s", "-");
}

static void add_row(const struct diff *diff, const struct row *row, bool has_colour,
		    struct buffer *text)
{
	double delta = change(diff, row);

	add_side(text, compared(diff, row)->baseline, diff->total.baseline);
	add_side(text, compared(diff, row)->weight, diff->total.weight);
	has_colour &= fabs(delta) >= WARM_PERCENT;
	if (has_colour)
		text_add(text, delta > 0 ? COLOUR_HOT : COLOUR_COLD);
	text_printf(text, "%+9.2f%%%s", fabs(delta) < 0.005 ? 0 : delta,
		    has_colour ? COLOUR_END : "");
}

void diff_write(const struct table_options *options, struct profile *profile, struct output *output)
{
	struct diff diff = { options, profile->tree.total };
	struct columns columns = options->columns;
	struct buffer *text = &output->text;
	static struct row_table table;
	size_t count = 0;

	row_table_build(&table, &profile->tree, &profile->frames, columns.keys, false);
	columns_fit(&columns, NULL);
	for (size_t i = 0; i < table.rows.count; i++) {
		const struct row *row = &table.rows.items[i];

		if (compared(&diff, row)->count &&
		    fabs(change(&diff, row)) >= options->percent_limit) {
			columns_fit(&columns, row);
			table.rows.items[count++] = *row;
		}
	}
	if (count)
		qsort_r(table.rows.items, count, sizeof(struct row), compare_changes, &diff);
	text_printf(text,
		    "# %s, as a share of each recording's total\n#   Before     After    Change",
		    options->with_children ? "Children" : "Self");
	columns_add(&columns, NULL, text);
	text_add_char(text, '\n');
	for (size_t i = 0; i < count && output_if_full(output); i++) {
		add_row(&diff, &table.rows.items[i], output->has_colour, text);
		columns_add(&columns, &table.rows.items[i], text);
		text_add_char(text, '\n');
	}
}
