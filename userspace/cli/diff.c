// SPDX-License-Identifier: GPL-2.0
#include <string.h>

#include "cli/view.h"

static const char help[] =
	"usage: stackwell diff [OPTION...] [BEFORE [AFTER]]\n"
	"\n"
	"Shows what grew and what shrank, as shares of each recording's total. The defaults are\n" DEFAULT_RECORDING
	".old and " DEFAULT_RECORDING ". Functions are matched by name.\n"
	"\n"
	"  -f, --format FORMAT      table, or flamegraph for a differential flame graph in HTML\n"
	"  -o, --output FILE        write there, not to standard output\n" SORT_HELP
	"      --children           compare functions with what they call, not by themselves\n"
	"      --percent-limit P    leave out rows that changed by less than P percent\n"
	"      --stdio              do not start a pager\n"
	"      --color WHEN         always, never or auto\n";

static const char examples[] =
	"\nExamples:\n"
	"  stackwell diff before.data after.data\n"
	"  stackwell diff --children --sort dso,symbol before.data after.data\n"
	"  stackwell diff --format flamegraph -o change.html before.data after.data\n";

struct request {
	struct view view;
	bool as_flamegraph;
	struct buffer sides; /* the flame graph's description of the recordings */
};

static int parse_option(struct request *request, int option)
{
	if (option != 'f')
		return view_parse_option(&request->view, option);
	request->as_flamegraph = !strcmp(optarg, "flamegraph");
	if (!request->as_flamegraph && strcmp(optarg, "table") != 0)
		return fail("--format takes table or flamegraph, not '%s'", optarg);
	return 0;
}

static int finish_options(struct request *request, char **rest)
{
	struct selection *selection = &request->view.selection;

	for (; *rest; rest++)
		*vector_push(&selection->inputs) = *rest;
	if (!selection->inputs.count)
		*vector_push(&selection->inputs) = DEFAULT_RECORDING ".old";
	if (selection->inputs.count == 1)
		*vector_push(&selection->inputs) = DEFAULT_RECORDING;
	if (selection->inputs.count > 2)
		return fail("diff compares two recordings, not %zu", selection->inputs.count);
	if (request->as_flamegraph && output_is_for_terminal(&request->view.output))
		return fail("--format flamegraph is not for a terminal; name a file with -o");
	columns_finish(&request->view.table.columns, "symbol", selection);
	return selection_finish(selection, "diff", NULL);
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_LONG_OPTIONS,
		{ "format", required_argument, NULL, 'f' },
		{ "children", no_argument, NULL, VIEW_CHILDREN },
		{ "percent-limit", required_argument, NULL, VIEW_PERCENT_LIMIT },
		{ "stdio", no_argument, NULL, VIEW_STDIO },
		{ "sort", required_argument, NULL, 's' },
		{ "color", required_argument, NULL, VIEW_COLOUR },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option("diff", argc, argv, "f:o:s:h" SELECTION_SHORT_OPTIONS,
				     options)) != -1) {
		if (option == 'h')
			return printf("%s%s%s", help, selection_help, examples) < 0;
		if (parse_option(request, option))
			return EXIT_USAGE;
	}
	return finish_options(request, argv + optind) ? EXIT_USAGE : GO_ON;
}

/* Reads on up to the end of the input @index, and describes that one. */
static int load_side(struct request *request, size_t index)
{
	struct view *view = &request->view;
	struct stream *stream = &view->profile.stream;
	struct buffer *text = request->as_flamegraph ? &request->sides : &view->output.text;
	const char *name = view->selection.inputs.items[index];
	const char *prefix = request->as_flamegraph ? "" : "# ";

	view->selection.inputs.count = index + 1;
	summary_reset(&stream->summary);
	if (profile_load(&view->profile))
		return -1;
	if (!stream->summary.samples) {
		stream_explain_emptiness(stream);
		return fail("%s has nothing to compare", name);
	}
	text_printf(text, "%s%-9s", prefix, index ? "After:" : "Before:");
	text_add_clean(text, name);
	text_add_char(text, '\n');
	summary_describe(&stream->summary, prefix, text);
	text_add(text, request->as_flamegraph ? "\n" : "#\n");
	return 0;
}

static int compare(struct request *request)
{
	struct view *view = &request->view;
	struct profile *profile = &view->profile;
	unsigned int keys = view->table.columns.keys;

	if (profile_init(profile, &view->selection, keys & KEY_DSO ? DETAIL_FUNCTION : DETAIL_NAME,
			 keys & ~FRAME_KEYS) ||
	    load_side(request, 0))
		return -1;
	tree_make_baseline(&profile->tree);
	if (load_side(request, 1))
		return -1;
	stream_note_other_events(&profile->stream);
	if (output_open(&view->output, &view->selection))
		return -1;
	if (request->as_flamegraph)
		flamegraph_write(profile, "What changed", text_string(&request->sides),
				 &view->output);
	else
		diff_write(&view->table, profile, &view->output);
	return 0;
}

static int run(int argc, char **argv)
{
	struct request request = { .view.output.wants_pager = true };
	int status = parse_options(&request, argc, argv);

	if (status == GO_ON)
		status = -compare(&request);
	vector_free(&request.sides);
	return view_end(&request.view, status);
}

COMMAND(diff, .summary = "show what grew and shrank between two recordings", .run = run);
