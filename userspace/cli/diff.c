// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <string.h>

#include "cli/options/times.h"
#include "cli/view.h"

#define EXIT_OVER_LIMIT 3

static enum {
	BY_DEFAULT,
	AS_SHARES,
	AS_WEIGHTS
} measure;
static double limit = -1;
static struct comparison comparison = { .profile = &view.profile };
static bool as_flamegraph;
static struct buffer sides; /* describes the recordings, unless the table's header does */

/* With --before and --after, each side is all the inputs at its own times. */
static struct side {
	const char *option;
	const char *name;
	time_ranges times;
	u64 length; /* of what was recorded of those */
} before = { .option = "--before" }, after = { .option = "--after" };

static int take_side(struct side *side, const char *text)
{
	side->name = text;
	return time_ranges_parse(&side->times, side->option, text);
}

static int take_before(const char *text)
{
	return take_side(&before, text);
}

static int take_after(const char *text)
{
	return take_side(&after, text);
}

static int take_format(const char *name)
{
	as_flamegraph = !strcmp(name, "flamegraph");
	if (!as_flamegraph && strcmp(name, "table") != 0)
		return fail("--format takes table or flamegraph, not '%s'", name);
	return 0;
}

/* It may be over 100: a run can grow by more than it took. */
static int take_limit(const char *text)
{
	char *end;

	limit = strtod(text, &end);
	if (end == text || (*end && strcmp(end, "%") != 0) || !(limit >= 0 && isfinite(limit)))
		return fail("--fail-above takes a percentage, such as 5, not '%s'", text);
	return 0;
}

static const struct cli_option options[] = {
	{ "input", 'i', "FILE",
	  "with --before and --after: a recording, a folder of them, or several",
	  .take = take_input },
	{ "before", 0, "START,END", "the earlier side is this time of them, as --time takes it",
	  .take = take_before },
	{ "after", 0, "START,END", "and the later side this", .take = take_after },
	{ "format", 'f', "FORMAT", "table, or flamegraph for a differential flame graph in HTML",
	  .take = take_format },
	{ "output", 'o', "FILE", OUTPUT_HELP, .text = &view.output.path },
	{ "sort", 's', "KEY[,KEY]", SORT_HELP, .take = take_sort },
	{ "children", 0, NULL, "compare functions with what they call, not by themselves",
	  .set = &view.table.with_children },
	{ "absolute", 0, NULL, "compare time or events, not shares; growth comes first",
	  .choice = &measure, .value = AS_WEIGHTS },
	{ "fail-above", 0, "PERCENT",
	  "end with status 3 if the total or a row grew beyond the noise,\n"
	  "and by more than PERCENT of the earlier total; implies --absolute",
	  .take = take_limit },
	{ "relative", 0, NULL, "compare shares all the same, for recordings of unequal work",
	  .choice = &measure, .value = AS_SHARES },
	{ "dsos", 'd', "FILE[,FILE]", DSOS_HELP, .take = take_dsos },
	{ "symbols", 'S', "NAME[,NAME]", SYMBOLS_HELP, .take = take_symbols },
	{ "field-separator", 'x', "SEPARATOR", SEPARATOR_HELP, .take = take_separator },
	{ NULL, 't', "SEPARATOR", "the same, as perf spells it", .take = take_separator },
	{ "percent-limit", 0, "P", "leave out rows that changed by less than P percent",
	  .take = take_percent_limit },
	{ "stdio", 0, NULL, "do not start a pager", .clear = &view.output.wants_pager },
	{ "color", 0, "WHEN", "always, never or auto", .take = take_colour },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "diff",
	.usage =
		"usage: stackwell diff [OPTION...] [BEFORE [AFTER]]\n"
		"       stackwell diff [OPTION...] --before START,END --after START,END [-i FILE]\n"
		"\n"
		"Shows what grew and what shrank, as shares of each recording's total. The defaults are\n" DEFAULT_RECORDING
		".old and " DEFAULT_RECORDING ". Functions are matched by name.\n"
		"\n",
	.tables = { options, selection_table },
	.examples =
		"\nExamples:\n"
		"  stackwell diff before.data after.data\n"
		"  stackwell diff --fail-above 10 before.data after.data\n"
		"  stackwell diff --before 13:00,13:10 --after 14:05,14:07 -i /var/lib/stackwell\n"
		"  stackwell diff --children --sort dso,symbol before.data after.data\n"
		"  stackwell diff --format flamegraph -o change.html before.data after.data\n",
};

static int choose_recordings(void)
{
	if (!the_selection.inputs.count)
		take_input(DEFAULT_RECORDING ".old");
	if (the_selection.inputs.count == 1)
		take_input(DEFAULT_RECORDING);
	if (the_selection.inputs.count > 2)
		return fail(
			"diff compares two recordings, not %zu; --before and --after compare two times of many",
			the_selection.inputs.count);
	before.name = the_selection.inputs.items[0];
	after.name = the_selection.inputs.items[1];
	return 0;
}

static int check_ranges(void)
{
	if (!before.name || !after.name)
		return fail("--before and --after go together");
	if (the_selection.times.count)
		return fail("--before and --after take the place of --time");
	for (size_t i = 0; i < the_selection.inputs.count; i++) {
		if (is_pipe(the_selection.inputs.items[i]))
			return fail("--before and --after read twice, which a pipe does not allow");
	}
	return 0;
}

static int prepare(char **rest)
{
	bool has_ranges = before.name || after.name;

	for (; *rest; rest++) {
		if (has_ranges && the_selection.inputs.count ? take_further_input(*rest) :
							       take_input(*rest))
			return -1;
	}
	if (has_ranges ? check_ranges() : choose_recordings())
		return -1;
	if (as_flamegraph && output_is_for_terminal(&view.output))
		return fail("--format flamegraph is not for a terminal; name a file with -o");
	if (as_flamegraph && view.separator)
		return fail("-x is for the table, not for --format flamegraph");
	view.table.separator = view.separator;
	comparison.with_children = view.table.with_children;
	comparison.is_absolute = measure == AS_WEIGHTS || (measure == BY_DEFAULT && limit >= 0);
	columns_finish(&view.table.columns, "symbol", &the_selection);
	return selection_finish("diff", NULL);
}

/* Adds @side to the profile, and describes it. */
static int load_side(struct side *side)
{
	struct stream *stream = &view.profile.stream;
	struct buffer *text = as_flamegraph || view.separator ? &sides : &view.output.text;
	const char *name = side->name;
	const char *prefix = as_flamegraph ? "" : "# ";

	if (side->times.count) {
		the_selection.times = side->times;
	} else {
		the_selection.inputs.count = 0;
		take_input(name);
	}
	stream_restart(stream);
	summary_reset(&stream->summary);
	if (profile_load(&view.profile))
		return -1;
	side->length = stream->plan.selected.last - stream->plan.selected.first;
	if (!stream->summary.samples) {
		stream_explain_emptiness(stream);
		return fail("%s has nothing to compare", name);
	}
	if (comparison.is_absolute &&
	    summary_lost(&stream->summary) >
		    (stream->summary.samples + stream->summary.unselected) / 100)
		warning("%s lost over 1%% of its samples, so its figures are too low", name);
	text_printf(text, "%s%-9s", prefix, side == &after ? "After:" : "Before:");
	text_add_clean(text, name);
	text_add_char(text, '\n');
	summary_describe(&stream->summary, prefix, text);
	text_add(text, as_flamegraph ? "\n" : "#\n");
	return 0;
}

static int compare(void)
{
	struct profile *profile = &view.profile;
	unsigned int keys = view.table.columns.keys;
	bool is_by_name = !(keys & (KEY_DSO | KEY_SYMOFF)) && !the_selection.dsos.count;

	if (profile_init(profile, &the_selection, is_by_name ? DETAIL_NAME : detail_for_keys(keys),
			 keys & ~FRAME_KEYS) ||
	    load_side(&before))
		return -1;
	tree_make_baseline(&profile->tree);
	if (load_side(&after))
		return -1;
	if (comparison.is_absolute && before.times.count &&
	    MIN(before.length, after.length) < MAX(before.length, after.length) / 100 * 99)
		warning("the two times differ in length, and so will their amounts; --relative compares shares");
	/* The output must not replace either side. */
	if (!before.times.count)
		take_input(before.name);
	stream_note_other_events(&profile->stream);
	if (output_open(&view.output, &the_selection))
		return -1;
	comparison_build(&comparison, keys);
	if (as_flamegraph)
		flamegraph_write(profile, NULL, "What changed", text_string(&sides),
				 measure == AS_SHARES, &view.output);
	else
		diff_write(&view.table, &comparison, &view.output);
	return 0;
}

/* The verdict comes after the table, where a log ends. */
static int run(void)
{
	int status = view_end(compare());

	if (!status && limit >= 0 && diff_exceeds(&view.table, &comparison, limit))
		return EXIT_OVER_LIMIT;
	return status;
}

COMMAND(diff, .summary = "show what grew and shrank between two recordings", .run = run);
