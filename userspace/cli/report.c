// SPDX-License-Identifier: GPL-2.0
#include "views/report.h"

#include "base/parse.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "profile/recursion.h"
#include "views/header.h"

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
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_PERCENT_LIMIT,
	OPTION_HEADER,
	OPTION_HEADER_ONLY,
	OPTION_STDIO,
	OPTION_COLOUR,
};

struct request {
	struct selection selection;
	struct report_options report;
	struct output output;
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
	struct report_options *report = &request->report;

	switch (option) {
	case 's':
		return columns_parse(&report->columns, optarg);
	case 'g':
		return parse_graph(&report->graph, argv);
	case 'G':
		report->graph.order = CALLER_FIRST;
		return 0;
	case 'c':
		return selection_take_option(&request->selection, SELECT_COMM, optarg);
	case 'C':
		return selection_take_option(&request->selection, SELECT_CPU, optarg);
	case 'n':
		report->with_counts = true;
		return 0;
	case 'o':
		request->output.path = optarg;
		return 0;
	case OPTION_MAX_DEPTH:
		return parse_number("--max-depth", optarg, 1, ~0U, &report->graph.max_depth);
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		report->no_children = option == OPTION_NO_CHILDREN;
		return 0;
	case OPTION_PERCENT_LIMIT:
		return parse_percent("--percent-limit", optarg, &report->percent_limit);
	case OPTION_HEADER:
	case OPTION_HEADER_ONLY:
		request->with_header = true;
		request->header_only = option == OPTION_HEADER_ONLY;
		return 0;
	case OPTION_STDIO:
		request->output.wants_pager = false;
		return 0;
	case OPTION_COLOUR:
		return output_parse_colour(&request->output, optarg);
	default:
		return selection_take_option(&request->selection, option, optarg);
	}
}

static void fill_in_defaults(struct request *request)
{
	struct report_options *report = &request->report;
	struct graph_options *graph = &report->graph;

	columns_finish(&report->columns, "comm,dso,symbol", &request->selection);
	request->selection.resolver.lines |= graph->wants_lines;
	if (graph->style == STYLE_DEFAULT)
		graph->style = report->no_children ? STYLE_GRAPH : STYLE_TREE;
	if (graph->order == GRAPH_ORDER_DEFAULT)
		graph->order = report->no_children ? CALLEE_FIRST : CALLER_FIRST;
	if (graph->threshold < 0)
		graph->threshold =
			report->percent_limit > 0 ? report->percent_limit : DEFAULT_THRESHOLD;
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
		{ "children", no_argument, NULL, OPTION_CHILDREN },
		{ "no-children", no_argument, NULL, OPTION_NO_CHILDREN },
		{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
		{ "show-nr-samples", no_argument, NULL, 'n' },
		{ "header", no_argument, NULL, OPTION_HEADER },
		{ "header-only", no_argument, NULL, OPTION_HEADER_ONLY },
		{ "output", required_argument, NULL, 'o' },
		{ "stdio", no_argument, NULL, OPTION_STDIO },
		{ "color", required_argument, NULL, OPTION_COLOUR },
		{ "stdio-color", required_argument, NULL, OPTION_COLOUR },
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
	fill_in_defaults(request);
	return selection_finish(&request->selection, "report", argv + optind) ? EXIT_USAGE : GO_ON;
}

static int load(struct request *request, struct profile *profile, struct header *header)
{
	int result;

	while ((result = profile_next(profile)) > 0) {
		if (request->with_header)
			header_add_batch(header, &profile->stream);
		if (!request->header_only)
			profile_add_batch(profile);
	}
	return result;
}

/* Another event takes another reading, which only a single file is sure to allow. */
static void plan_other_events(struct request *request, const struct stream *stream)
{
	const struct selection *selection = &request->selection;

	if (selection->event || stream->summary.show != SHOW_CPU || request->header_only)
		return;
	if (selection->inputs.count > 1 || !can_be_read_again(selection->inputs.items[0])) {
		stream_note_other_events(stream);
		return;
	}
	for (size_t i = 1; i < stream->event_names.count; i++)
		*vector_push(&request->other_events) = xstrdup(stream->event_names.items[i]);
}

static int report_event(struct request *request)
{
	struct output *output = &request->output;
	struct header header = { 0 };
	struct profile profile;
	int result = profile_init(&profile, &request->selection, DETAIL_FUNCTION,
				  request->report.columns.keys & ~FRAME_KEYS);

	result = result ?: load(request, &profile, &header);
	if (!result && !output->file) {
		plan_other_events(request, &profile.stream);
		if (!request->header_only)
			stream_explain_emptiness(&profile.stream);
		result = output_open(output, &request->selection);
	}
	if (!result) {
		text_add(&header.text, request->with_header && !request->header_only ? "#\n" : "");
		output_text(output, &header.text);
	}
	if (!result && !request->header_only) {
		if (request->report.graph.style != STYLE_NONE &&
		    selection_folds(&request->selection, true))
			recursion_fold(&profile.tree, &profile.frames, NULL, 0);
		report_write(&request->report, &profile, output);
	}
	header_free(&header);
	profile_deinit(&profile);
	return result;
}

static int report(struct request *request)
{
	int result = report_event(request);

	request->with_header = false;
	for (size_t i = 0; i < request->other_events.count; i++) {
		request->selection.event = request->other_events.items[i];
		text_add(&request->output.text, result ? "" : "\n");
		if (!result && output_flush(&request->output))
			result = report_event(request);
		free(request->other_events.items[i]);
	}
	vector_free(&request->other_events);
	return output_close(&request->output) ?: result;
}

static int run(int argc, char **argv)
{
	struct request request = { .report.graph.threshold = -1, .output.wants_pager = true };
	int status = parse_options(&request, argc, argv);

	if (status == GO_ON)
		status = -report(&request);
	selection_free(&request.selection);
	return status;
}

COMMAND(report, .summary = "show where the time went, by function and as a call tree", .run = run);
