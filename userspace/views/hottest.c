// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#define MAX_ROWS 10
/* No further caller is added to a line of callers that is this long. */
#define ENOUGH_CALLERS 40

/* Adds the callers through which most of @row comes. */
static void add_main_callers(const struct row_table *table, const struct row *row,
			     const struct graph *graph, struct buffer *text)
{
	u64 total = tally_value(&row->children, graph->of_counts);
	size_t start = text->count;
	struct level level = { 0 };

	graph_row(graph, table, row, false, &level);
	while (level.branches.count && text->count - start < ENOUGH_CALLERS) {
		struct level callers = { 0 };

		graph_expand(graph, &level, level.branches.items, true, &callers);
		level_free(&level);
		level = callers;
		if (!level.branches.count || level.branches.items->value <= total / 2)
			break;
		text_add(text, text->count == start ? "  <- " : " <- ");
		add_graph_label(text, frames_get(graph->frames, level.branches.items->frame), 0);
	}
	level_free(&level);
}

void hottest_write(const struct table_options *options, const struct row_table *table,
		   const struct graph *graph, struct output *output)
{
	struct row_table hottest = { 0 };
	struct columns columns = options->columns;
	u64 total = graph->tree->total.weight, shown = 0;
	struct buffer *text = &output->text;

	for (size_t i = 0; i < table->rows.count; i++) {
		const struct row *row = &table->rows.items[i];

		if (row->self.count && percent(row->self.weight, total) >= options->percent_limit)
			*vector_push(&hottest.rows) = *row;
	}
	if (!hottest.rows.count)
		return;
	row_table_sort(&hottest, ORDER_BY_SELF);
	hottest.rows.count = MIN(hottest.rows.count, MAX_ROWS);
	columns_fit(&columns, NULL);
	for (size_t i = 0; i < hottest.rows.count; i++) {
		columns_fit(&columns, &hottest.rows.items[i]);
		shown += hottest.rows.items[i].self.weight;
	}

	text_printf(text, "# Hottest by Self, %.2f%% together\n#     Self", percent(shown, total));
	columns_add(&columns, NULL, text);
	text_add(text, columns.keys & KEY_SYMBOL ? "  <- main callers\n" : "\n");
	for (size_t i = 0; i < hottest.rows.count; i++) {
		const struct row *row = &hottest.rows.items[i];

		add_share(text, 10, percent(row->self.weight, total), output->has_colour);
		columns_add(&columns, row, text);
		if (columns.keys & KEY_SYMBOL)
			add_main_callers(table, row, graph, text);
		text_add_char(text, '\n');
	}
	text_add_char(text, '\n');
	row_table_free(&hottest);
}
