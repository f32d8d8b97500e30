// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <string.h>

#include "cli/view.h"
#include "views/locks/locks.h"

static const char help[] =
	"usage: stackwell lock record [TARGET] [--min-wait TIME] [-o FILE] [-- COMMAND...]\n"
	"       stackwell lock report [-i FILE] [-k KEY] [-t | -l] [--stacks]\n"
	"\n"
	"Records the waits for kernel locks and futexes, with their stacks, and adds them up.\n"
	"Each of the two has its own --help.\n";

static const char examples[] = "\nExamples:\n"
			       "  sudo stackwell lock record -a --duration 10 --min-wait 10us\n"
			       "  stackwell lock report -k max -E 5 --stacks=2\n"
			       "  stackwell export --format flamegraph -o locks.html\n";

static struct lock_table table = { .sort_key = LOCK_TOTAL };
static u32 groupings; /* a bit for each that was asked for */

static int take_key(const char *text)
{
	/* For each column that sorts, our name and the one that `perf lock` has. */
	static const char *const keys[][2] = {
		{ "count", "contended" }, { "acquired", "acquired" }, { "total", "wait_total" },
		{ "avg", "avg_wait" },	  { "median", "p50" },	      { "p99", "p99" },
		{ "max", "wait_max" },	  { "type", "type" },	      { "caller", "caller" },
	};

	for (table.sort_key = 0; table.sort_key < ARRAY_SIZE(keys); table.sort_key++) {
		if (!strcmp(text, keys[table.sort_key][0]) ||
		    !strcmp(text, keys[table.sort_key][1]))
			return 0;
	}
	return fail("-k takes contended, acquired, total, avg, median, p99, max, type or caller, "
		    "not '%s'",
		    text);
}

static int take_grouping(const char *text)
{
	static const char *const names[] = { [LOCKS_BY_CALLER] = "caller",
					     [LOCKS_BY_THREAD] = "thread",
					     [LOCKS_BY_LOCK] = "lock",
					     [LOCKS_BY_CGROUP] = "cgroup" };
	unsigned int grouping;

	if (!is_choice(text, names, ARRAY_SIZE(names), &grouping))
		return fail(
			"--sort takes caller, thread, lock or cgroup, not '%s'; -k gives the order",
			text);
	groupings |= 1U << grouping;
	return 0;
}

static int take_stacks(const char *text)
{
	table.with_stacks = true;
	return text ? parse_number("--stacks", text, 1, UINT32_MAX, &table.max_stacks) : 0;
}

static const struct cli_option options[] = {
	INPUT_OPTION,
	{ "output", 'o', "FILE", "instead of standard output", .text = &view.output.path },
	{ "key", 'k', "KEY",
	  "sort by contended, acquired, total (the default), avg, median,\np99, max, type or caller",
	  .take = take_key },
	{ "threads", 't', NULL, "a row for each thread", .bits = &groupings,
	  .value = 1U << LOCKS_BY_THREAD },
	{ "lock-addr", 'l', NULL, "a row for each lock", .bits = &groupings,
	  .value = 1U << LOCKS_BY_LOCK },
	{ "lock-cgroup", 0, NULL, "a row for each cgroup", .bits = &groupings,
	  .value = 1U << LOCKS_BY_CGROUP },
	{ "sort", 's', "ROW", "the same by name: caller (the default), thread, lock or cgroup",
	  .take = take_grouping },
	{ "holders", 0, NULL, "who released the locks, from `lock record --holders`",
	  .set = &table.of_holders },
	{ "entries", 'E', "N", "only the first N rows", .number = &table.max_rows,
	  .max = UINT32_MAX },
	{ "stacks", 0, "[=N]", "the stacks under each row, or the N that waited longest",
	  .take = take_stacks },
	{ "longest", 0, "N", LONGEST_HELP, .number = &table.waits.nr_longest, .max = UINT32_MAX },
	{ "idle", 0, NULL, "waits on condition variables, joins and the like too",
	  .set = &table.with_idle },
	{ "field-separator", 'x', "SEPARATOR",
	  "for programs: a line of titles, and times in nanoseconds", .take = take_separator },
	{ "all-fields", 0, NULL, "with -x, also median_ns, p99_ns and a thread's full name",
	  .set = &table.with_all_fields },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "lock report",
	.usage =
		"usage: stackwell lock report [OPTION...]\n"
		"\n"
		"Adds up the waits of `stackwell lock record`, by the function that wanted the lock.\n"
		"\n",
	.tables = { options, selection_table },
	.examples = examples,
};

static int prepare(char **rest)
{
	table.separator = view.separator;
	the_selection.show = the_selection.show ?: SHOW_LOCK;
	if (groupings & (groupings - 1))
		return fail(
			"-t, -l, --lock-cgroup and --sort do not go together; --tid and --cgroup narrow a table");
	table.grouping = groupings ? __builtin_ctz(groupings) : LOCKS_BY_CALLER;
	the_selection.shows_cgroups = table.grouping == LOCKS_BY_CGROUP;
	if (the_selection.show != SHOW_LOCK)
		return fail("lock report shows only locks; use `stackwell report --show %s`",
			    show_names[the_selection.show]);
	if (table.separator && (table.with_stacks || table.waits.nr_longest))
		return fail("-x has no room for stacks; use `stackwell export --format folded`");
	table.with_stacks &= !table.waits.nr_longest;
	return selection_finish("lock report", rest);
}

static int report(void)
{
	if (profile_init(&view.profile, &the_selection, DETAIL_FUNCTION, 0) ||
	    stream_open(&view.profile.stream))
		return -1;
	if (table.of_holders && !view.profile.stream.summary.has_wakers)
		return fail(
			"this recording has no holders; make one with `stackwell lock record --holders`");
	if (lock_table_load(&table, &view.profile))
		return -1;
	stream_explain_emptiness(&view.profile.stream);
	if (output_open(&view.output, &the_selection))
		return -1;
	lock_report_write(&table, &view.profile, &view.output);
	return 0;
}

static const struct command *choose(const char *word)
{
	static const struct command report_command = { .syntax = &syntax,
						       .prepare = prepare,
						       .show = report };
	const char *action = word ?: "";

	if (!strcmp(action, "record"))
		return &lock_record_command;
	if (!strcmp(action, "report") || !strcmp(action, "contention"))
		return &report_command;
	if (!strcmp(action, "--help") || !strcmp(action, "-h"))
		exit(printf("%s%s", help, examples) < 0);
	fail("lock takes record or report%s%s%s; `stackwell lock --help` has examples",
	     word ? ", not '" : "", action, word ? "'" : "");
	exit(EXIT_USAGE);
}

COMMAND(lock, .summary = "record and report the waits for locks", .choose = choose);
