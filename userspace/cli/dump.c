// SPDX-License-Identifier: GPL-2.0
#include "views/dump.h"

#include "base/message.h"
#include "base/parse.h"
#include "cli/command.h"
#include "cli/watch.h"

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

static int dump(struct watch *watch, struct output *output)
{
	struct frame_table frames = { 0 };
	struct stream stream;
	int result = stream_init(&stream, &watch->selection, &frames, DETAIL_ADDRESS);

	stream.takes_all_events = true;
	/* A bad recording must not cost the output file, nor a bad output start the command. */
	if (!watch->is_live)
		result = result ?: stream_open(&stream);
	result = result ?: output_open(output, &watch->selection);
	result = result ?: watch_start(watch, &stream);
	result = result ?: dump_write(&stream, output);
	if (!result && !watch->is_live)
		stream_explain_emptiness(&stream);
	stream_deinit(&stream);
	frames_free(&frames);
	result |= output_close(output);
	return watch_stop(watch) ?: -result;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		WATCH_LONG_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct watch watch = { 0 };
	struct output output = { 0 };
	int option, status = GO_ON;

	while (status == GO_ON &&
	       (option = next_option("dump", argc, argv, "+o:h" WATCH_SHORT_OPTIONS, options)) !=
		       -1) {
		if (option == 'h')
			status = watch_print_help(help, examples);
		else if (option == 'o')
			output.path = optarg;
		else if (watch_parse_option(&watch, option, optarg))
			status = EXIT_USAGE;
	}
	if (status == GO_ON && watch_finish(&watch, "dump", argv + optind, false))
		status = EXIT_USAGE;
	output.wants_pager = !watch.is_live;
	if (status == GO_ON)
		status = dump(&watch, &output);
	watch_free(&watch);
	return status;
}

COMMAND(dump, .alias = "script", .summary = "print every sample's stack, live or from a recording",
	.run = run);
