// SPDX-License-Identifier: GPL-2.0
#include "views/diff.h"

#include <string.h>

#include "base/message.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "views/flamegraph.h"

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

enum {
	OPTION_CHILDREN = FIRST_OWN_OPTION,
	OPTION_PERCENT_LIMIT,
	OPTION_STDIO,
	OPTION_COLOUR,
};

struct request {
	struct selection selection;
	struct diff_options diff;
	struct output output;
	bool as_flamegraph;
};

static int parse_option(struct request *request, int option)
{
	switch (option) {
	case 'f':
		request->as_flamegraph = !strcmp(optarg, "flamegraph");
		if (!request->as_flamegraph && strcmp(optarg, "table") != 0)
			return fail("--format takes table or flamegraph, not '%s'", optarg);
		return 0;
	case OPTION_CHILDREN:
		request->diff.with_children = true;
		return 0;
	case OPTION_STDIO:
		request->output.wants_pager = false;
		return 0;
	case 's':
		return columns_parse(&request->diff.columns, optarg);
	case OPTION_COLOUR:
		return output_parse_colour(&request->output, optarg);
	case 'o':
		request->output.path = optarg;
		return 0;
	case OPTION_PERCENT_LIMIT:
		return parse_percent("--percent-limit", optarg, &request->diff.percent_limit);
	default:
		return selection_take_option(&request->selection, option, optarg);
	}
}

static int finish_options(struct request *request, char **rest)
{
	struct selection *selection = &request->selection;

	for (; *rest; rest++)
		*vector_push(&selection->inputs) = *rest;
	if (!selection->inputs.count)
		*vector_push(&selection->inputs) = DEFAULT_RECORDING ".old";
	if (selection->inputs.count == 1)
		*vector_push(&selection->inputs) = DEFAULT_RECORDING;
	if (selection->inputs.count > 2)
		return fail("diff compares two recordings, not %zu", selection->inputs.count);
	if (request->as_flamegraph && output_is_for_terminal(&request->output))
		return fail("--format flamegraph is not for a terminal; name a file with -o");
	columns_finish(&request->diff.columns, "symbol", selection);
	return selection_finish(selection, "diff", NULL);
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct request *request, int argc, char **argv)
{
	static const struct option options[] = {
		SELECTION_LONG_OPTIONS,
		{ "format", required_argument, NULL, 'f' },
		{ "children", no_argument, NULL, OPTION_CHILDREN },
		{ "percent-limit", required_argument, NULL, OPTION_PERCENT_LIMIT },
		{ "stdio", no_argument, NULL, OPTION_STDIO },
		{ "sort", required_argument, NULL, 's' },
		{ "color", required_argument, NULL, OPTION_COLOUR },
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
static int load_side(struct request *request, struct profile *profile, size_t index,
		     struct buffer *description)
{
	const char *name = request->selection.inputs.items[index];
	const char *prefix = request->as_flamegraph ? "" : "# ";

	request->selection.inputs.count = index + 1;
	summary_reset(&profile->stream.summary);
	if (profile_load(profile))
		return -1;
	if (!profile->stream.summary.samples) {
		stream_explain_emptiness(&profile->stream);
		return fail("%s has nothing to compare", name);
	}
	text_printf(description, "%s%-9s", prefix, index ? "After:" : "Before:");
	text_add_clean(description, name);
	text_add_char(description, '\n');
	summary_describe(&profile->stream.summary, prefix, description);
	text_add(description, request->as_flamegraph ? "\n" : "#\n");
	return 0;
}

static int compare(struct request *request, struct profile *profile, struct buffer *description)
{
	unsigned int keys = request->diff.columns.keys;

	if (profile_init(profile, &request->selection,
			 keys & KEY_DSO ? DETAIL_FUNCTION : DETAIL_NAME, keys & ~FRAME_KEYS) ||
	    load_side(request, profile, 0, description))
		return -1;
	tree_make_baseline(&profile->tree);
	if (load_side(request, profile, 1, description))
		return -1;
	stream_note_other_events(&profile->stream);
	if (output_open(&request->output, &request->selection))
		return -1;
	if (request->as_flamegraph) {
		struct flamegraph_options options = { "What changed", text_string(description),
						      true };

		flamegraph_write(&options, profile, &request->output);
	} else {
		output_text(&request->output, description);
		diff_write(&request->diff, profile, &request->output);
	}
	return 0;
}

static int run(int argc, char **argv)
{
	struct request request = { .output.wants_pager = true };
	int status = parse_options(&request, argc, argv);
	struct buffer description = { 0 };
	struct profile profile;

	if (status == GO_ON) {
		status = -compare(&request, &profile, &description);
		status |= -output_close(&request.output);
		profile_deinit(&profile);
	}
	vector_free(&description);
	selection_free(&request.selection);
	return status;
}

COMMAND(diff, .summary = "show what grew and shrank between two recordings", .run = run);
