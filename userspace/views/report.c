// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <math.h>

#define WAIT_WIDTH 12
#define BAR_WIDTH 30

struct report {
	const struct table_options *options;
	struct profile *profile;
	struct waits *waits; /* NULL where the samples are no waits */
	struct row_table table;
	struct graph graph;
	struct graph_printer printer;
	struct buffer *text;
	u64 longest_bar; /* the weight of the heaviest row, if rows have bars */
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
	static const char bar[BAR_WIDTH + 1] = "******************************";
	bool has_colour = report->printer.output->has_colour;

	if (report->options->with_children)
		add_share(report->text, 10, percent(row->children.weight, total), has_colour);
	add_share(report->text, 10, percent(row->self.weight, total), has_colour);
	if (report->options->with_counts)
		text_printf(report->text, " %11llu", row->self.count);
	if (report->waits)
		add_wait_figures(report->text, row);
	columns_add(columns, row, report->text);
	if (report->longest_bar)
		text_printf(
			report->text, "  %.*s",
			(int)ceil(percent(row->self.weight, report->longest_bar) / 100 * BAR_WIDTH),
			bar);
	text_add_char(report->text, '\n');
}

static void build_table(struct report *report)
{
	const struct table_options *options = report->options;
	enum row_order order = options->with_children ? ORDER_BY_CHILDREN : ORDER_BY_SELF;
	struct row_table *table = &report->table;
	size_t count = 0;

	row_table_build(table, &report->profile->tree, report->profile, options->columns.keys,
			report->waits || report->printer.options->style != STYLE_NONE);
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
	else if (options->columns.is_by_time)
		row_table_sort_by_time(table, order);
	else
		row_table_sort(table, order);
}

static void print_headings(struct report *report, const struct columns *columns)
{
	text_add(report->text,
		 report->options->with_children ? "# Children      Self" : "# Overhead");
	text_add(report->text, report->options->with_counts ? "     Samples" : "");
	text_add(report->text,
		 report->waits ? "     Waits      Median         99%         Max" : "");
	columns_add(columns, NULL, report->text);
	text_add_char(report->text, '\n');
}

static void print_rows(struct report *report)
{
	const struct row *rows = report->table.rows.items;
	struct columns columns = report->options->columns;
	size_t count = report->table.rows.count;

	columns_fit(&columns, NULL);
	for (size_t i = 0; i < count; i++)
		columns_fit(&columns, &rows[i]);
	for (size_t i = 0; columns.keys == GROUP_TIME && !report->options->is_quiet && i < count;
	     i++)
		report->longest_bar = MAX(report->longest_bar, rows[i].self.weight);
	if (!report->options->is_quiet)
		print_headings(report, &columns);
	for (size_t i = 0; i < count && output_if_full(report->printer.output); i++) {
		print_row(report, &columns, &rows[i]);
		if (report->printer.options->style > STYLE_TREE)
			print_row_graph(report, &rows[i]);
	}
}

static void print_fields(struct report *report)
{
	const struct summary *summary = &report->profile->stream.summary;
	u64 total = report->profile->tree.total.weight;
	AUTO_FREE struct buffer line = { 0 };

	for (size_t i = 0; i < report->table.rows.count && output_if_full(report->printer.output);
	     i++) {
		const struct row *row = &report->table.rows.items[i];

		text_printf(&line, "%s\t%.2f\t%.2f\t%llu\t%llu\t%llu\t",
			    report->waits ? show_names[summary->show] : summary->event,
			    percent(row->children.weight, total), percent(row->self.weight, total),
			    row->children.weight, row->self.weight, row->self.count);
		for (int figure = 0; report->waits && figure < NR_WAIT_FIGURES; figure++)
			text_printf(&line, "%llu\t", row->waits[figure]);
		table_add_fields(report->options, &line, row, report->text);
	}
}

void report_write_titles(const struct table_options *options, const struct summary *summary,
			 struct output *output)
{
	AUTO_FREE struct buffer line = { 0 };

	text_add(&line, "event\tchildren_percent\tself_percent\tchildren\tself\tsamples\t");
	if (summary->show != SHOW_CPU)
		text_add(&line, "waits\tmedian_ns\tp99_ns\tmax_ns\t");
	table_add_fields(options, &line, NULL, &output->text);
}

static void print_tree(struct report *report)
{
	const struct graph_options *options = report->printer.options;
	struct level level = { 0 };

	if (!report->options->is_quiet)
		text_printf(report->text, "# Call tree, %s first, down to %g%%\n",
			    options->order == CALLER_FIRST ? "callers" : "callees",
			    options->threshold);
	if (options->order == CALLER_FIRST)
		graph_roots(&report->graph, report->printer.keys & ~FRAME_KEYS, &level);
	else
		graph_leaves(&report->graph, &level);
	callgraph_print(&report->printer, &report->graph, &level);
	text_add_char(report->text, '\n');
}

/*
 * A table by Children opens with what calls everything, and a server's is long. So it comes last.
 */
static void print_body(struct report *report)
{
	bool has_tree = report->printer.options->style == STYLE_TREE;

	if (has_tree && !report->options->is_quiet)
		hottest_write(report->options, &report->table, &report->graph,
			      report->printer.output);
	if (has_tree)
		print_tree(report);
	print_rows(report);
}

static void describe_intervals(const struct profile *profile, struct buffer *text)
{
	text_add(text, "# Rows:    intervals of ");
	text_add_duration(text, profile->groups.intervals.step);
	if (profile->stream.epoch.selection->without_idle &&
	    profile->stream.summary.show == SHOW_CPU)
		text_add(text, ", without the idle task; --idle keeps it");
	text_add_char(text, '\n');
}

void report_write(const struct table_options *options, const struct graph_options *graph,
		  struct profile *profile, struct waits *waits, struct output *output)
{
	struct report report = { options, profile, .text = &output->text };
	bool by_count = graph->value == VALUE_COUNT;

	report.printer = (struct graph_printer){ graph, output, options->columns.keys,
						 tally_value(&profile->tree.total, by_count) };
	if (!options->is_quiet && !options->separator) {
		summary_describe(&profile->stream.summary, "# ", report.text);
		if (options->columns.keys & GROUP_TIME)
			describe_intervals(profile, report.text);
		text_add(report.text, profile->tree.total.count ? "#\n" : "");
	}
	if (!profile->tree.total.count)
		return;
	if (waits->nr_longest) {
		longest_write(waits, profile, output);
		return;
	}
	if (options->is_nested) {
		hierarchy_write(options, profile, output);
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
	if (options->separator)
		print_fields(&report);
	else
		print_body(&report);
	row_table_free(&report.table);
	graph_deinit(&report.graph);
}
