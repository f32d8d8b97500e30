// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

static const struct cli_option options[] = {
	{ "input", 'i', "FILE", INPUT_HELP, .take = take_input },
	{ "output", 'o', "FILE", OUTPUT_HELP, .text = &view.output.path },
	{ .letter = 'g' },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "dump",
	.usage =
		"usage: stackwell dump [-i FILE] [OPTION...]\n"
		"       stackwell dump [TARGET] [SAMPLING] [OPTION...] [-- COMMAND...]\n"
		"\n"
		"Prints every sample with its whole stack, in the layout of `perf script`: from a\n"
		"recording, or live where there is a target. `script` is another name for it.\n"
		"\n",
	.tables = { options, target_table, sampling_table, selection_table },
	.examples = WATCH_HELP "\nExamples:\n"
			       "  sudo stackwell dump -F 99 -- ./app\n"
			       "  sudo stackwell dump -p 1234 --duration 2 --fold-recursion\n"
			       "  stackwell dump -i app.data --comm worker --time +1,+2\n",
	.options_come_first = true,
	.take = watch_take,
};

static int prepare(char **rest)
{
	return watch_finish("dump", rest, false);
}

static int dump(void)
{
	struct stream *stream = &view.profile.stream;

	the_selection.frames = the_selection.frames ?: FRAMES_ALL;
	if (profile_init(&view.profile, &the_selection, DETAIL_ADDRESS, 0))
		return -1;
	stream->takes_all_events = true;
	view.output.wants_pager = !view.is_live;
	/* A bad recording must not cost the output file, nor a bad output start the command. */
	if ((!view.is_live && stream_open(stream)) || output_open(&view.output, &the_selection) ||
	    watch_start() || dump_write(stream, &view.output))
		return -1;
	if (!view.is_live)
		stream_explain_emptiness(stream);
	return 0;
}

COMMAND(dump, .alias = "script", .summary = "print every sample's stack, live or from a recording",
	.show = dump);
