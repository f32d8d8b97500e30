// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>

#include "cli/view.h"

#define FIELD_NAMES \
	"comm, pid, tid, cpu, time, period, event, ip, sym, symoff, dso, trace, srcline, cgroup"

static struct dump_options layout = { .fields = DEFAULT_FIELDS };

/* As in perf, a list replaces the fields, unless its words have signs. A number is a frequency. */
static int take_fields(const char *text)
{
	static const char *const names[] = { "comm",   "pid",	"tid",	   "cpu",   "time",
					     "period", "event", "ip",	   "sym",   "symoff",
					     "dso",    "trace", "srcline", "cgroup" };
	AUTO_FREE char *copy = xstrdup(text);
	unsigned int bit;

	if (isdigit((u8)*text) || !strcmp(text, "max"))
		return watch_take(option_find(sampling_table, "freq"), text);
	if (*text != '+' && *text != '-')
		layout.fields = 0;
	for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
		if (!is_choice(word + (*word == '+' || *word == '-'), names, ARRAY_SIZE(names),
			       &bit))
			return fail("-F takes a frequency, or the fields " FIELD_NAMES ", not '%s'",
				    word);
		layout.fields =
			*word == '-' ? layout.fields & ~(1U << bit) : layout.fields | 1U << bit;
	}
	return 0;
}

static const struct cli_option options[] = {
	{ "fields", 'F', "FIELD[,FIELD]",
	  "only these, or with + or - these too or not; a number is the frequency\n" FIELD_NAMES,
	  .take = take_fields },
	{ "header", 0, NULL, "first list the machine and the settings",
	  .set = &layout.with_header },
	INPUT_OPTION,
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
	if (the_selection.resolver.lines)
		layout.fields |= FIELD_SRCLINE;
	the_selection.resolver.lines = layout.fields & FIELD_SRCLINE;
	the_selection.shows_cgroups = layout.fields & FIELD_CGROUP;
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
	    watch_start() || dump_write(&layout, stream, &view.output))
		return -1;
	if (!view.is_live)
		stream_explain_emptiness(stream);
	return 0;
}

COMMAND(dump, .alias = "script", .summary = "print every sample's stack, live or from a recording",
	.show = dump);
