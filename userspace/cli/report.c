// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

static const char help[] =
	"usage: stackwell report [-i FILE] [OPTION...]\n"
	"\n"
	"Shows where the time went: each function's share with what it calls (Children) and\n"
	"without (Self), and the call tree, with recursion folded.\n"
	"\n" INPUT_HELP SORT_HELP
	"  -g, --call-graph TYPE,THRESHOLD[,LIMIT],ORDER,VALUE    any may be left out\n"
	"                           TYPE   tree (one, after the table), or under each row\n"
	"                                  graph, fractal, flat or folded; or none\n"
	"                           THRESHOLD  the least percentage to show (0.5)\n"
	"                           LIMIT  the most entries to print in one graph\n"
	"                           ORDER  caller or callee first\n"
	"                           VALUE  percent, period or count\n"
	"  -G, --inverted           the same as the order caller\n"
	"      --max-depth N        cut call graphs after N levels\n"
	"      --no-children        only Self, with the callers of each row\n"
	"      --percent-limit P    leave out rows and branches under P percent\n"
	"  -n, --show-nr-samples    add a column with the number of samples\n"
	"  -c NAME, -C LIST         short for --comm and --cpu\n"
	"      --header             first list the machine, the settings and the files\n"
	"      --header-only        list only those\n"
	"  -o, --output FILE        write there, not to standard output\n"
	"      --stdio              do not start a pager\n"
	"      --color WHEN         always, never or auto\n";

static const char examples[] = "\nExamples:\n"
			       "  stackwell report\n"
			       "  stackwell report --no-children -g graph,0.5,callee\n"
			       "  stackwell report --sort comm,dso -g none\n"
			       "  stackwell report --show off-cpu --focus '^pthread_'\n";

enum {
	OPTION_MAX_DEPTH = FIRST_OWN_OPTION,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
};

struct request {
	struct view view;
	struct graph_options graph;
	bool with_header;
	bool header_only;
	VECTOR(char *) other_events; /* each gets a table of its own */
};

/* As in perf, -g may stand alone, and its value may be the next word. */
static int parse_graph(struct graph_options *graph, char **argv)
{
	if (!optarg && argv[optind] && *argv[optind] != '-')
		optarg = argv[optind++];
	return graph_options_parse(graph, optarg ?: "graph");
}

static int parse_option(struct request *request, int option, char **argv)
{
	switch (option) {
	case 'g':
		return parse_graph(&request->graph, argv);
	case 'G':
		request->graph.order = CALLER_FIRST;
		return 0;
	case 'c':
		return view_parse_option(&request->view, SELECT_COMM);
	case 'C':
		return view_parse_option(&request->view, SELECT_CPU);
	case 'n':
		request->view.table.with_counts = true;
		return 0;
	case OPTION_MAX_DEPTH:
		return parse_number("--max-depth", optarg, 1, ~0U, &request->graph.max_depth);
	case OPTION_HEADER:
	case OPTION_HEADER_ONLY:
		request->with_header = true;
		request->header_only = option == OPTION_HEADER_ONLY;
		return 0;
	default:
		return view_parse_option(&request->view, option);
	}
}

static int finish_options(struct view *view, struct graph_options *graph, char **rest)
{
	struct table_options *table = &view->table;

	columns_finish(&table->columns, "comm,dso,symbol", &view->selection);
	view->selection.resolver.lines |= graph->wants_lines;
	if (graph->style == STYLE_DEFAULT)
		graph->style = table->with_children ? STYLE_TREE : STYLE_GRAPH;
	if (graph->order == GRAPH_ORDER_DEFAULT)
		graph->order = table->with_children ? CALLER_FIRST : CALLEE_FIRST;
	if (graph->threshold < 0)
		graph->threshold =
			table->percent_limit > 0 ? table->percent_limit : DEFAULT_THRESHOLD;
	return selection_finish(&view->selection, "report", rest);
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_LONG_OPTIONS,
		{ "sort", required_argument, NULL, 's' },
		{ "call-graph", optional_argument, NULL, 'g' },
		{ "inverted", no_argument, NULL, 'G' },
		{ "max-depth", required_argument, NULL, OPTION_MAX_DEPTH },
		{ "children", no_argument, NULL, VIEW_CHILDREN },
		{ "no-children", no_argument, NULL, VIEW_NO_CHILDREN },
		{ "percent-limit", required_argument, NULL, VIEW_PERCENT_LIMIT },
		{ "show-nr-samples", no_argument, NULL, 'n' },
		{ "header", no_argument, NULL, OPTION_HEADER },
		{ "header-only", no_argument, NULL, OPTION_HEADER_ONLY },
		{ "output", required_argument, NULL, 'o' },
		{ "stdio", no_argument, NULL, VIEW_STDIO },
		{ "color", required_argument, NULL, VIEW_COLOUR },
		{ "stdio-color", required_argument, NULL, VIEW_COLOUR },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option("report", argc, argv,
				     "+s:g::Gc:C:no:h" SELECTION_SHORT_OPTIONS, options)) != -1) {
		if (option == 'h')
			return printf("%s%s%s", help, selection_help, examples) < 0;
		if (parse_option(request, option, argv))
			return EXIT_USAGE;
	}
	return finish_options(&request->view, &request->graph, argv + optind) ? EXIT_USAGE : GO_ON;
}

/* Reads the recordings, and puts their header in the output's text if that is wanted. */
static int load(struct request *request)
{
	struct view *view = &request->view;
	struct header header = { 0 };
	int result;

	if (profile_init(&view->profile, &view->selection, DETAIL_FUNCTION,
			 view->table.columns.keys & ~FRAME_KEYS))
		return -1;
	while ((result = profile_next(&view->profile)) > 0) {
		if (request->with_header)
			header_add_batch(&header, &view->profile.stream, &view->output.text);
		if (!request->header_only)
			profile_add_batch(&view->profile);
	}
	map_free(&header.listed);
	return result;
}

/* Another event takes another reading, which only a single file is sure to allow. */
static void plan_other_events(struct request *request, const struct stream *stream)
{
	const struct selection *selection = &request->view.selection;

	if (selection->event || stream->summary.show != SHOW_CPU)
		return;
	if (selection->inputs.count > 1 || !can_be_read_again(selection->inputs.items[0])) {
		stream_note_other_events(stream);
		return;
	}
	for (size_t i = 1; i < stream->event_names.count; i++)
		*vector_push(&request->other_events) = xstrdup(stream->event_names.items[i]);
}

static int report(struct request *request)
{
	struct view *view = &request->view;
	struct output *output = &view->output;

	if (load(request))
		return -1;
	if (request->header_only)
		return output_open(output, &view->selection);
	plan_other_events(request, &view->profile.stream);
	stream_explain_emptiness(&view->profile.stream);
	if (output_open(output, &view->selection))
		return -1;
	text_add(&output->text, request->with_header ? "#\n" : "");
	report_write(&view->table, &request->graph, &view->profile, output);

	request->with_header = false;
	for (size_t i = 0; i < request->other_events.count && output_flush(output); i++) {
		text_add_char(&output->text, '\n');
		profile_deinit(&view->profile);
		view->selection.event = request->other_events.items[i];
		if (load(request))
			return -1;
		report_write(&view->table, &request->graph, &view->profile, output);
	}
	return 0;
}

static int run(int argc, char **argv)
{
	struct request request = {
		.view = { .table.with_children = true, .output.wants_pager = true },
		.graph.threshold = -1,
	};
	int status = parse_options(&request, argc, argv);

	if (status == GO_ON)
		status = -report(&request);
	for (size_t i = 0; i < request.other_events.count; i++)
		free(request.other_events.items[i]);
	vector_free(&request.other_events);
	return view_end(&request.view, status);
}

COMMAND(report, .summary = "show where the time went, by function and as a call tree", .run = run);
