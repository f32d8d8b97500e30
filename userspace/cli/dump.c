// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

static const char help[] =
	"usage: stackwell dump [-i FILE] [OPTION...]\n"
	"       stackwell dump [TARGET] [SAMPLING] [OPTION...] [-- COMMAND...]\n"
	"\n"
	"Prints every sample with its whole stack, in the layout of `perf script`: from a\n"
	"recording, or live where there is a target. `script` is another name for it.\n"
	"\n" INPUT_HELP "  -o, --output FILE        write there, not to standard output\n";

static const char examples[] = "\nExamples:\n"
			       "  sudo stackwell dump -F 99 -- ./app\n"
			       "  sudo stackwell dump -p 1234 --duration 2 --fold-recursion\n"
			       "  stackwell dump -i app.data --comm worker --time +1,+2\n";

/* Returns the exit status, or GO_ON. */
static int parse_options(struct view *view, int argc, char **argv)
{
	static const struct option options[] = {
		WATCH_LONG_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option("dump", argc, argv, "+o:h" WATCH_SHORT_OPTIONS, options)) !=
	       -1) {
		if (option == 'h')
			return watch_print_help(help, examples);
		if (watch_parse_option(view, option))
			return EXIT_USAGE;
	}
	return watch_finish(view, "dump", argv + optind, false) ? EXIT_USAGE : GO_ON;
}

static int dump(struct view *view)
{
	struct stream *stream = &view->profile.stream;

	if (profile_init(&view->profile, &view->selection, DETAIL_ADDRESS, 0))
		return -1;
	stream->takes_all_events = true;
	view->output.wants_pager = !view->is_live;
	/* A bad recording must not cost the output file, nor a bad output start the command. */
	if ((!view->is_live && stream_open(stream)) ||
	    output_open(&view->output, &view->selection) || watch_start(view) ||
	    dump_write(stream, &view->output))
		return -1;
	if (!view->is_live)
		stream_explain_emptiness(stream);
	return 0;
}

static int run(int argc, char **argv)
{
	struct view view = { 0 };
	int status = parse_options(&view, argc, argv);

	return view_end(&view, status == GO_ON ? -dump(&view) : status);
}

COMMAND(dump, .alias = "script", .summary = "print every sample's stack, live or from a recording",
	.run = run);
