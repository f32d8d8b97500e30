// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#define WAIT_WIDTH 12

struct report {
	const struct table_options *options;
	struct profile *profile;
	struct waits *waits; /* NULL where the samples are no waits */
	struct row_table table;
	struct graph graph;
	struct graph_printer printer;
	struct buffer *text;
};

static double row_share(const struct report *report, const struct row *row)
{
	return percent(report->options->with_children ? row->children.weight : row->self.weight,
		       report->profile->tree.total.weight);
}

static bool is_listed(const struct report *report, const struct row *row)
{
	return row_share(report, row) >= report->options->percent_limit &&
	       (row->self.count || report->options->with_children);
}

/* Prints the graph, callers first, of the stacks in which @row is the leaf. */
static void print_paths_to_self(struct report *report, const struct row *row)
{
	const struct tree *whole = &report->profile->tree;
	AUTO_FREE VECTOR(struct stack) stacks = { 0 };
	struct level level = { 0 };
	struct graph graph;
	struct tree tree;

	for (u32 link = row->last_leaf; link; link = report->table.links.items[link].previous) {
		u32 node = report->table.links.items[link].node;

		*vector_push(&stacks) = (struct stack){ node, *tree_self(whole, node) };
	}
	tree_init(&tree);
	tree_copy_stacks(&tree, whole, stacks.items, stacks.count);
	graph_init(&graph, &tree, report->graph.frames, report->graph.of_counts);
	graph_roots(&graph, false, &level);
	callgraph_print(&report->printer, &graph, &level);
	graph_deinit(&graph);
	tree_free(&tree);
}

static bool reaches_threshold(const struct report *report, const struct tally *tally)
{
	return tally->count && percent(tally_value(tally, report->graph.of_counts),
				       report->printer.total) >= report->printer.options->threshold;
}

static void print_row_graph(struct report *report, const struct row *row)
{
	const struct graph_options *options = report->printer.options;
	bool self_only = !report->options->with_children || row->self.count == row->children.count;
	struct level level = { 0 };

	if (!reaches_threshold(report, self_only ? &row->self : &row->children))
		return;
	if (options->order == CALLER_FIRST && self_only) {
		print_paths_to_self(report, row);
	} else {
		graph_row(&report->graph, &report->table, row, self_only, &level);
		callgraph_print(&report->printer, &report->graph, &level);
	}
	/* Not in the flat and folded styles: those get added up, and would have samples twice. */
	if (options->order == CALLER_FIRST && !self_only && options->style < STYLE_FLAT &&
	    reaches_threshold(report, &row->self)) {
		text_printf(report->text, "%*sits Self, from the root:\n", ROW_GRAPH_MARGIN, "");
		print_paths_to_self(report, row);
	}
	text_add_char(report->text, '\n');
}

static void add_wait_figures(struct buffer *text, const struct row *row)
{
	text_printf(text, " %9llu", row->waits[WAITS_COUNT]);
	for (int figure = WAITS_MEDIAN; figure < NR_WAIT_FIGURES; figure++) {
		if (row->waits[WAITS_COUNT])
			add_duration(text, WAIT_WIDTH, row->waits[figure]);
		else
			text_printf(text, "%*s", WAIT_WIDTH, "-");
	}
}

static void print_row(struct report *report, const struct columns *columns, const struct row *row)
{
	u64 total = report->profile->tree.total.weight;
	bool has_colour = report->printer.output->has_colour;

	if (report->options->with_children)
		add_share(report->text, 10, percent(row->children.weight, total), has_colour);
	add_share(report->text, 10, percent(row->self.weight, total), has_colour);
	if (report->options->with_counts)
		text_printf(report->text, " %11llu", row->self.count);
	if (report->waits)
		add_wait_figures(report->text, row);
	columns_add(columns, row, report->text);
	text_add_char(report->text, '\n');
}

static void build_table(struct report *report)
{
	const struct table_options *options = report->options;
	struct row_table *table = &report->table;
	size_t count = 0;

	row_table_build(table, &report->profile->tree, &report->profile->frames,
			options->columns.keys,
			report->waits || report->printer.options->style > STYLE_TREE);
	for (size_t i = 0; i < table->rows.count; i++) {
		if (is_listed(report, &table->rows.items[i]))
			table->rows.items[count++] = table->rows.items[i];
	}
	table->rows.count = count;
	if (report->waits)
		waits_measure_rows(report->waits, &report->profile->tree, table,
				   options->with_children);
	if (options->is_by_waits)
		row_table_sort_by_waits(table, options->wait_order);
	else
		row_table_sort(table, options->with_children ? ORDER_BY_CHILDREN : ORDER_BY_SELF);
}

static void print_rows(struct report *report, size_t first, size_t end)
{
	const struct table_options *options = report->options;
	const struct row *rows = report->table.rows.items;
	struct columns columns = options->columns;

	columns_fit(&columns, NULL);
	for (size_t i = first; i < end; i++)
		columns_fit(&columns, &rows[i]);
	text_add(report->text, options->with_children ? "# Children      Self" : "# Overhead");
	text_add(report->text, options->with_counts ? "     Samples" : "");
	text_add(report->text,
		 report->waits ? "     Waits      Median         99%         Max" : "");
	columns_add(&columns, NULL, report->text);
	text_add_char(report->text, '\n');
	for (size_t i = first; i < end && output_if_full(report->printer.output); i++) {
		print_row(report, &columns, &rows[i]);
		if (report->printer.options->style > STYLE_TREE)
			print_row_graph(report, &rows[i]);
	}
}

static void print_tree(struct report *report)
{
	const struct graph_options *options = report->printer.options;
	struct level level = { 0 };

	text_printf(report->text, "\n# Call tree, %s first, down to %g%%\n",
		    options->order == CALLER_FIRST ? "callers" : "callees", options->threshold);
	if (options->order == CALLER_FIRST)
		graph_roots(&report->graph, report->printer.keys & ~FRAME_KEYS, &level);
	else
		graph_leaves(&report->graph, &level);
	callgraph_print(&report->printer, &report->graph, &level);
}

/* The table's long tail comes after the tree, which it would bury. */
static void print_body(struct report *report)
{
	const struct graph_options *graph = report->printer.options;
	const struct row_table *table = &report->table;
	size_t end = table->rows.count;

	while (graph->style == STYLE_TREE && end &&
	       row_share(report, &table->rows.items[end - 1]) < graph->threshold)
		end--;
	text_add(report->text, "#\n");
	print_rows(report, 0, end);
	if (graph->style == STYLE_TREE)
		print_tree(report);
	if (end < table->rows.count) {
		text_printf(report->text, "\n# The rows under %g%%\n", graph->threshold);
		print_rows(report, end, table->rows.count);
	}
}

void report_write(const struct table_options *options, const struct graph_options *graph,
		  struct profile *profile, struct waits *waits, struct output *output)
{
	struct report report = { options, profile, .text = &output->text };
	bool by_count = graph->value == VALUE_COUNT;

	report.printer = (struct graph_printer){ graph, output, options->columns.keys,
						 tally_value(&profile->tree.total, by_count) };
	summary_describe(&profile->stream.summary, "# ", report.text);
	if (!profile->tree.total.count)
		return;
	if (waits->nr_longest) {
		text_add(report.text, "#\n");
		longest_write(waits, profile, output);
		return;
	}
	if (profile->stream.summary.show != SHOW_CPU)
		report.waits = waits;
	if (graph->style != STYLE_NONE) {
		if (selection_folds(profile->stream.epoch.selection, true))
			waits_fold(waits, profile);
		graph_init(&report.graph, &profile->tree, &profile->frames, by_count);
	}
	build_table(&report);
	print_body(&report);
	row_table_free(&report.table);
	graph_deinit(&report.graph);
}
