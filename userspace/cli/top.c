// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "cli/view.h"

static u64 delay_ns = NSEC_PER_SEC;
static u64 max_rows = 20;
static bool is_cumulative, is_plain;

static int take_delay(const char *text)
{
	if (parse_duration("--delay", text, NSEC_PER_SEC, &delay_ns))
		return -1;
	return delay_ns ? 0 : fail("--delay must be more than 0");
}

static const struct cli_option options[] = {
	INPUT_OPTION,
	{ "sort", 's', "KEY[,KEY]", SORT_HELP, .take = take_sort },
	{ "delay", 'd', "SECONDS", "between updates (1)", .take = take_delay },
	{ "cumulative", 0, NULL,
	  "keep all samples; otherwise they fade by an eighth at each update",
	  .set = &is_cumulative },
	{ "children", 0, NULL, "begin sorted by Children, not by Self",
	  .set = &view.table.with_children },
	{ "no-children", .clear = &view.table.with_children },
	{ "percent-limit", 0, "P", "leave out rows under P percent", .take = take_percent_limit },
	{ "stdio", 0, NULL, "print a table at each update; needs no terminal", .set = &is_plain },
	{ "entries", 'E', "N", "the rows of each such table (20)", .number = &max_rows,
	  .max = ~0U },
	{ "dsos", 0, "FILE[,FILE]", DSOS_HELP, .take = take_dsos },
	{ "symbols", 0, "NAME[,NAME]", SYMBOLS_HELP, .take = take_symbols },
	{ .letter = 'g' },
	{ .help = "\nKeys: arrows, Enter  move, open and close   c, e  callers or callees of a row\n"
		  "      s  sort by Self, name or Children     /  search; Esc clears it\n"
		  "      p  pause                              r  fold or unfold recursion\n"
		  "      z  forget the samples so far          <, >  scroll long names\n"
		  "      a  annotate a function                q  quit" },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "top",
	.usage =
		"usage: stackwell top [TARGET] [SAMPLING] [OPTION...] [-- COMMAND...]\n"
		"       stackwell top -i FILE [OPTION...]\n"
		"\n"
		"Shows the table of `stackwell report` live, by default for all CPUs; or browses a recording.\n"
		"\n",
	.tables = { options, target_table, sampling_table, selection_table },
	.examples = WATCH_HELP "\nExamples:\n"
			       "  sudo stackwell top\n"
			       "  sudo stackwell top -p 1234 --children\n"
			       "  sudo stackwell top -G system.slice --show off-cpu\n"
			       "  stackwell top -i stackwell.data\n",
	.options_come_first = true,
	.take = watch_take,
};

static int prepare(char **rest)
{
	the_sampling.quiet = !is_plain;
	if (watch_finish("top", rest, true))
		return -1;
	view.output.wants_pager = false;
	if (!is_plain && !isatty(STDOUT_FILENO))
		return fail("top needs a terminal; `stackwell top --stdio` does not");
	return 0;
}

static int top(void)
{
	/* A pipe is a recording that is being made. */
	bool grows = view.is_live || !can_be_read_again(the_selection.inputs.items[0]);
	static struct feed feed = { .profile = &view.profile };

	feed.fades = grows && !is_cumulative;
	columns_finish(&view.table.columns, "comm,dso,symbol", &the_selection);
	if (profile_init(&view.profile, &the_selection, detail_for_keys(view.table.columns.keys),
			 view.table.columns.keys & ~FRAME_KEYS) ||
	    (is_plain && output_open(&view.output, &the_selection)) || watch_start())
		return -1;
	if (is_plain)
		return top_print(&feed, &view.table, delay_ns, max_rows, &view.output);
	return top_run(&feed, &view.table, delay_ns, the_sampling.target.duration_ns != 0);
}

COMMAND(top, .summary = "watch where the time goes, live", .show = top);
