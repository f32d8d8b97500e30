// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <string.h>

#include "base/csv.h"
#include "cli/record.h"
#include "cli/view.h"
#include "views/locks/locks.h"

static const char help[] =
	"usage: stackwell lock record [TARGET] [--min-wait TIME] [-o FILE] [-- COMMAND...]\n"
	"       stackwell lock report [-i FILE] [-k KEY] [-t | -l] [--stacks]\n"
	"\n"
	"Records the waits for kernel locks and futexes, with their stacks, and adds them up.\n"
	"Each of the two has its own --help.\n";

static const char report_help[] =
	"usage: stackwell lock report [OPTION...]\n"
	"\n"
	"Adds up the waits of `stackwell lock record`, by the function that wanted the lock.\n"
	"\n" INPUT_HELP "  -o, --output FILE        instead of standard output\n"
	"  -k, --key KEY            sort by contended, acquired, total (the default), avg, max,\n"
	"                           type or caller\n"
	"  -t, --threads            a row for each thread\n"
	"  -l, --lock-addr          a row for each lock\n"
	"  -E, --entries N          only the first N rows\n"
	"      --stacks[=N]         the stacks under each row, or the N that waited longest\n"
	"      --idle               waits on condition variables, joins and the like too\n"
	"  -x, --field-separator SEPARATOR\n"
	"                           for programs: a line of titles, and times in nanoseconds\n";

static const char examples[] = "\nExamples:\n"
			       "  sudo stackwell lock record -a --duration 10 --min-wait 10us\n"
			       "  stackwell lock report -k max -E 5 --stacks=2\n"
			       "  stackwell export --format flamegraph -o locks.html\n";

enum {
	OPTION_STACKS = FIRST_OWN_OPTION,
	OPTION_IDLE,
};

struct lock_options {
	struct view view;
	struct lock_table table;
	bool wants_help;
};

static int parse_key(struct lock_table *table, const char *text)
{
	/* For each column that sorts, our name and the one that `perf lock` has. */
	static const char *const keys[][2] = {
		{ "contended", "contended" }, { "acquired", "acquired" }, { "total", "wait_total" },
		{ "avg", "avg_wait" },	      { "max", "wait_max" },	  { "type", "type" },
		{ "caller", "caller" },
	};

	for (table->sort_key = 0; table->sort_key < ARRAY_SIZE(keys); table->sort_key++) {
		if (!strcmp(text, keys[table->sort_key][0]) ||
		    !strcmp(text, keys[table->sort_key][1]))
			return 0;
	}
	return fail("-k takes contended, acquired, total, avg, max, type or caller, not '%s'",
		    text);
}

static int set_grouping(struct lock_table *table, enum lock_grouping grouping)
{
	if (table->grouping != LOCKS_BY_CALLER && table->grouping != grouping)
		return fail("-t and -l do not go together; --tid narrows -l to a thread");
	table->grouping = grouping;
	return 0;
}

static int parse_option(struct lock_options *options, int option)
{
	switch (option) {
	case 'k':
		return parse_key(&options->table, optarg);
	case 't':
		return set_grouping(&options->table, LOCKS_BY_THREAD);
	case 'l':
		return set_grouping(&options->table, LOCKS_BY_LOCK);
	case 'E':
		return parse_number("-E", optarg, 1, UINT32_MAX, &options->table.max_rows);
	case 'x':
		return csv_parse_separator(optarg, &options->table.separator);
	case 'h':
		options->wants_help = true;
		return 0;
	case OPTION_STACKS:
		options->table.with_stacks = true;
		return optarg ? parse_number("--stacks", optarg, 1, UINT32_MAX,
					     &options->table.max_stacks) :
				0;
	case OPTION_IDLE:
		options->table.with_idle = true;
		return 0;
	default:
		return view_parse_option(&options->view, option);
	}
}

static int parse_options(struct lock_options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		SELECTION_LONG_OPTIONS,
		{ "key", required_argument, NULL, 'k' },
		{ "threads", no_argument, NULL, 't' },
		{ "lock-addr", no_argument, NULL, 'l' },
		{ "entries", required_argument, NULL, 'E' },
		{ "stacks", optional_argument, NULL, OPTION_STACKS },
		{ "idle", no_argument, NULL, OPTION_IDLE },
		{ "field-separator", required_argument, NULL, 'x' },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = next_option("lock report", argc, argv,
				     SELECTION_SHORT_OPTIONS "k:tlE:x:o:h", long_options)) != -1) {
		if (parse_option(options, option))
			return -1;
	}
	if (options->view.selection.show != SHOW_LOCK)
		return fail("lock report shows only locks; use `stackwell report --show %s`",
			    show_name(options->view.selection.show));
	if (options->table.separator && options->table.with_stacks)
		return fail("-x has no room for --stacks; use `stackwell export --format folded`");
	return selection_finish(&options->view.selection, "lock report", argv + optind);
}

static int report(struct lock_options *options)
{
	struct view *view = &options->view;

	if (profile_init(&view->profile, &view->selection, DETAIL_FUNCTION, 0) ||
	    lock_table_load(&options->table, &view->profile))
		return -1;
	stream_explain_emptiness(&view->profile.stream);
	if (output_open(&view->output, &view->selection))
		return -1;
	lock_report_write(&options->table, &view->profile, &view->output);
	return 0;
}

static int run_report(int argc, char **argv)
{
	struct lock_options options = {
		.view = { .selection.show = SHOW_LOCK, .output.wants_pager = true },
		.table.sort_key = LOCK_TOTAL,
	};
	int status = parse_options(&options, argc, argv) ? EXIT_USAGE : 0;

	if (!status && options.wants_help)
		printf("%s%s%s", report_help, selection_help, examples);
	else if (!status)
		status = -report(&options);
	lock_table_free(&options.table);
	return view_end(&options.view, status);
}

static int run(int argc, char **argv)
{
	const char *action = argc > 1 ? argv[1] : "";

	if (!strcmp(action, "record"))
		return record_command(argc - 1, argv + 1,
				      STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES);
	if (!strcmp(action, "report") || !strcmp(action, "contention"))
		return run_report(argc - 1, argv + 1);
	if (!strcmp(action, "--help") || !strcmp(action, "-h"))
		return printf("%s%s", help, examples) < 0;
	fail("lock takes record or report%s%s%s; `stackwell lock --help` has examples",
	     argc > 1 ? ", not '" : "", action, argc > 1 ? "'" : "");
	return EXIT_USAGE;
}

COMMAND(lock, .summary = "record and report the waits for locks", .run = run);
