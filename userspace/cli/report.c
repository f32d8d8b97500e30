// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

static struct graph_options graph = { .threshold = -1 };
static enum {
	NO_HEADER,
	WITH_HEADER,
	HEADER_ONLY
} heading;
static bool with_children = true, with_idle;

static int take_graph(const char *text)
{
	return graph_options_parse(&graph, text ?: "graph");
}

/* As in perf, a figure among the keys gives the order of the rows. */
static int take_keys_and_order(const char *text)
{
	static const char *const figures[] = { "count", "median", "p99", "max" };
	AUTO_FREE char *copy = xstrdup(text);

	view.table.columns.offers_time = true;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (is_choice(word, figures, ARRAY_SIZE(figures), &view.table.wait_order))
			view.table.is_by_waits = true;
		else if (take_sort(word))
			return -1;
	}
	return 0;
}

static int take_quantum(const char *text)
{
	if (parse_duration("--time-quantum", text, NSEC_PER_SEC, &the_selection.time_quantum))
		return -1;
	return the_selection.time_quantum ? 0 : fail("--time-quantum must be more than 0");
}

static int refuse_tui(const char *nothing)
{
	(void)nothing;
	return fail("report has no --tui; `stackwell top -i FILE` browses a recording");
}

static const struct cli_option options[] = {
	INPUT_OPTION,
	{ "sort", 's', "KEY[,KEY]",
	  SORT_HELP
	  ";\ntime, in its order unless overhead comes before it;\nand for waits, their order: count, median, p99 or max",
	  .take = take_keys_and_order },
	{ "time-quantum", 0, "TIME",
	  "the intervals of --sort time (a round one that makes at most 100)",
	  .take = take_quantum },
	{ "idle", 0, NULL, "keep the idle task, which --sort time leaves out", .set = &with_idle },
	{ "longest", 0, "N", LONGEST_HELP, .number = &view.waits.nr_longest, .max = ~0U },
	{ "call-graph", 'g', "TYPE,THRESHOLD[,LIMIT],ORDER,VALUE",
	  "any may be left out\n"
	  "TYPE   tree (one, before the table), or under each row\n"
	  "       graph, fractal, flat or folded; or none\n"
	  "THRESHOLD  the least percentage to show (0.5)\n"
	  "LIMIT  the most entries to print in one graph\n"
	  "ORDER  caller or callee first\n"
	  "VALUE  percent, period or count",
	  .may_stand_alone = true, .take = take_graph },
	{ "inverted", 'G', NULL, "the same as the order caller", .choice = &graph.order,
	  .value = CALLER_FIRST },
	{ "max-depth", 0, "N", "cut call graphs after N levels", .number = &graph.max_depth,
	  .max = ~0U },
	{ "children", .set = &with_children },
	{ "no-children", 0, NULL, "only Self, with the callers of each row",
	  .clear = &with_children },
	{ "percent-limit", 0, "P", "leave out rows and branches under P percent",
	  .take = take_percent_limit },
	{ "show-nr-samples", 'n', NULL, "add a column with the number of samples",
	  .set = &view.table.with_counts },
	{ "hierarchy", 'H', NULL, "Self, with a level for each key of --sort",
	  .set = &view.table.is_nested },
	{ "dsos", 'd', "FILE[,FILE]", DSOS_HELP, .take = take_dsos },
	{ "symbols", 'S', "NAME[,NAME]", SYMBOLS_HELP, .take = take_symbols },
	{ NULL, 'c', "NAME", "short for --comm", .take = take_comms },
	{ NULL, 'C', "LIST", "short for --cpu", .take = take_cpu_filter },
	{ "header", 0, NULL, "first list the machine, the settings and the files",
	  .choice = &heading, .value = WITH_HEADER },
	{ "header-only", 0, NULL, "list only those", .choice = &heading, .value = HEADER_ONLY },
	{ "output", 'o', "FILE", OUTPUT_HELP, .text = &view.output.path },
	{ "field-separator", 'x', "SEPARATOR", SEPARATOR_HELP, .take = take_separator },
	{ NULL, 't', "SEPARATOR", "the same, as perf spells it", .take = take_separator },
	{ "quiet", 'q', NULL, "no header and no headings", .set = &view.table.is_quiet },
	{ "force", 'f', .help = "does nothing: anybody's recording is read" },
	{ "tui", .take = refuse_tui },
	{ "stdio", 0, NULL, "do not start a pager", .clear = &view.output.wants_pager },
	{ "color", 0, "WHEN", "always, never or auto", .alias = "stdio-color",
	  .take = take_colour },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "report",
	.usage =
		"usage: stackwell report [-i FILE] [OPTION...]\n"
		"\n"
		"Shows where the time went: the hottest functions, the call tree with recursion folded,\n"
		"and each function's share with what it calls (Children) and without (Self).\n"
		"\n",
	.tables = { options, selection_table },
	.examples = "\nExamples:\n"
		    "  stackwell report\n"
		    "  stackwell report --no-children -g graph,0.5,callee\n"
		    "  stackwell report --sort comm,dso -g none\n"
		    "  stackwell report -i /var/lib/stackwell --time -1h --sort time\n"
		    "  stackwell report -i /var/lib/stackwell --time 14:05,14:07 --cgroup nginx\n"
		    "  stackwell report --show off-cpu --focus '^pthread_'\n"
		    "  stackwell report --show off-cpu --no-children --sort max\n",
	.options_come_first = true,
};

/* The tree is of everything, so it is left out where the options are about the table. */
static enum graph_style default_style(void)
{
	const struct table_options *table = &view.table;

	if (table->separator || table->is_nested || table->columns.keys & GROUP_TIME)
		return STYLE_NONE;
	if (!with_children || the_selection.dsos.count || the_selection.symbols.count)
		return STYLE_GRAPH;
	return table->is_quiet || table->is_by_waits ? STYLE_NONE : STYLE_TREE;
}

static int prepare(char **rest)
{
	view.table.separator = view.separator;
	if (!!view.separator + view.table.is_nested + !!view.waits.nr_longest > 1)
		return fail("-x, --hierarchy and --longest do not go together");
	if ((view.separator || view.table.is_nested) && graph.style > STYLE_NONE)
		return fail(
			"%s has no room for call graphs; `stackwell export --format folded` has the stacks",
			view.separator ? "-x" : "--hierarchy");
	if (view.table.is_nested && view.table.is_by_waits)
		return fail("--hierarchy is in the order of Self, and has no figures of waits");
	view.table.with_children = with_children;
	columns_finish(&view.table.columns, "comm,dso,symbol", &the_selection);
	if (the_selection.time_quantum && !the_selection.shows_times)
		return fail("--time-quantum is for --sort time");
	/* With the idle task, all intervals of a whole machine would be equal. */
	if (the_selection.shows_times && !the_selection.comms.count && !the_selection.pids.count &&
	    !the_selection.tids.count)
		the_selection.without_idle = true;
	the_selection.without_idle &= !with_idle;
	the_selection.resolver.lines |= graph.wants_lines;
	if (graph.style == STYLE_DEFAULT)
		graph.style = default_style();
	if (graph.order == GRAPH_ORDER_DEFAULT)
		graph.order = with_children ? CALLER_FIRST : CALLEE_FIRST;
	if (graph.threshold < 0)
		graph.threshold =
			view.table.percent_limit > 0 ? view.table.percent_limit : DEFAULT_THRESHOLD;
	return selection_finish("report", rest);
}

static void add_batch(void)
{
	const struct stream *stream = &view.profile.stream;
	const u32 *nodes = profile_add_batch(&view.profile);

	for (size_t i = 0; stream->summary.show != SHOW_CPU && i < stream->samples.count; i++)
		waits_add(&view.waits, &view.profile, &stream->samples.items[i], nodes[i],
			  nodes[i]);
}

/* Reads the recordings, and puts their header in the output's text if that is wanted. */
static int load(void)
{
	static struct header header;
	int result;

	while ((result = profile_next(&view.profile)) > 0) {
		if (heading != NO_HEADER)
			header_add_batch(&header, &view.profile.stream, &view.output.text);
		if (heading != HEADER_ONLY)
			add_batch();
	}
	header_finish(&header, &view.output.text);
	waits_finish(&view.waits);
	return result;
}

/* Another event takes another reading, which only a single file is sure to allow. */
static bool shows_each_event(const struct stream *stream)
{
	if (the_selection.event || stream->summary.show != SHOW_CPU)
		return false;
	if (!stream->plan.is_series && the_selection.inputs.count == 1 &&
	    can_be_read_again(the_selection.inputs.items[0]))
		return true;
	stream_note_other_events(stream);
	return false;
}

static bool shows_frames(void)
{
	return view.table.columns.keys & FRAME_KEYS || graph.style != STYLE_NONE ||
	       view.waits.nr_longest || the_selection.dsos.count || the_selection.symbols.count;
}

static int report(void)
{
	const struct stream *stream = &view.profile.stream;
	struct output *output = &view.output;
	bool goes_on;

	if (profile_init(&view.profile, &the_selection, detail_for_keys(view.table.columns.keys),
			 view.table.columns.keys & ~FRAME_KEYS) ||
	    stream_open(&view.profile.stream) ||
	    intervals_choose(&view.profile.groups.intervals, stream))
		return -1;
	view.profile.leaves_out_stacks = !shows_frames();
	if (stream->summary.show == SHOW_CPU && (view.table.is_by_waits || view.waits.nr_longest))
		return fail("%s is for waits, and samples on a CPU are being shown; see --show",
			    view.waits.nr_longest ? "--longest" : "that order of --sort");
	if (load())
		return -1;
	if (heading == HEADER_ONLY)
		return output_open(output, &the_selection);
	goes_on = shows_each_event(stream);
	stream_explain_emptiness(stream);
	if (output_open(output, &the_selection))
		return -1;
	text_add(&output->text, heading == WITH_HEADER ? "#\n" : "");
	if (view.separator)
		report_write_titles(&view.table, &stream->summary, output);
	report_write(&view.table, &graph, &view.profile, &view.waits, output);

	heading = NO_HEADER;
	for (size_t i = 1; goes_on && i < stream->event_names.count && output_flush(output); i++) {
		text_add(&output->text, view.separator ? "" : "\n");
		the_selection.event = stream->event_names.items[i];
		profile_rewind(&view.profile);
		if (load())
			return -1;
		report_write(&view.table, &graph, &view.profile, &view.waits, output);
	}
	return 0;
}

COMMAND(report, .summary = "show where the time went, by function and as a call tree",
	.show = report);
