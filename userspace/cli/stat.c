// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/csv.h"
#include "base/message.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "events/child.h"
#include "events/event_names.h"
#include "views/stat_table.h"

#define EXIT_CHECK_NS (50 * NSEC_PER_MSEC)
#define DEFAULT_EVENTS "context-switches,cpu-migrations,page-faults,cycles,instructions"

static const char usage[] =
	"usage: stackwell stat [TARGET] [-e EVENT[,EVENT]] [-x SEPARATOR] [-o FILE] [-- COMMAND...]\n"
	"\n"
	"Counts events, until the command or the tasks end, the duration is over, or Ctrl-C.\n"
	"It needs no module. A percentage in brackets marks an event that had a counter only for\n"
	"that share of the time. Its count is scaled up, unless some kind of core lacks it.\n"
	"\n"
	"  -e, --event EVENT       what to count; `stackwell list` shows the choice\n"
	"  -x, --field-separator SEPARATOR\n"
	"                          for programs: count, unit, event, nanoseconds counted, their\n"
	"                          percentage, metric, metric's unit\n"
	"  -o, --output FILE       instead of standard output\n"
	"\n";

static const char examples[] =
	"\nExamples:\n"
	"  stackwell stat -- make\n"
	"  sudo stackwell stat -a --duration 5 -e cpu-clock,sched:sched_switch\n"
	"  stackwell stat -p 1234 -x, -o counts.csv\n";

struct stat_run {
	struct target target;
	struct event_list events;
	const char *separator;
	const char *output;
	bool wants_help;

	VECTOR(struct counter) counters;
	struct child child;
	u64 elapsed_ns;
};

static int add_default_events(struct stat_run *run)
{
	static const char *const where_supported[] = { "stalled-cycles-frontend",
						       "stalled-cycles-backend" };
	bool counts_cpus = run->target.all_cpus || run->target.cpus.count || run->target.cgroup;
	int result = event_list_parse(&run->events, counts_cpus ? "cpu-clock," DEFAULT_EVENTS :
								  "task-clock," DEFAULT_EVENTS);

	for (size_t i = 0; i < ARRAY_SIZE(where_supported); i++) {
		struct stackwell_event spec = { 0 };

		if (event_find_generic(where_supported[i], &spec) && event_is_supported(&spec))
			result |= event_list_parse(&run->events, where_supported[i]);
	}
	return result | event_list_parse(&run->events, "branches,branch-misses");
}

static int parse_options(struct stat_run *run, int argc, char **argv)
{
	static const struct option options[] = {
		TARGET_LONG_OPTIONS,
		{ "event", required_argument, NULL, 'e' },
		{ "field-separator", required_argument, NULL, 'x' },
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option, result = 0;

	while (result >= 0 &&
	       (option = next_option("stat", argc, argv, "+" TARGET_SHORT_OPTIONS "e:x:o:h",
				     options)) != -1) {
		if (option == 'e')
			result = event_list_parse(&run->events, optarg);
		else if (option == 'x')
			result = csv_parse_separator(optarg, &run->separator);
		else if (option == 'o')
			run->output = strcmp(optarg, "-") ? optarg : NULL;
		else if (option == 'h')
			run->wants_help = true;
		else
			result = option == '?' ? -1 :
						 target_parse_option(&run->target, option, optarg);
	}
	if (result < 0 || run->wants_help)
		return MIN(result, 0);
	if (target_finish(&run->target, argv + optind))
		return -1;
	return run->events.list.count ? 0 : add_default_events(run);
}

/* Raises the limit of open files first: each event takes one on each thread or CPU. */
static int open_counters(struct stat_run *run)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (size_t i = 0; i < run->events.list.count; i++) {
		if (counter_open(vector_push(&run->counters), &run->events.list.items[i],
				 &run->target, run->child.pid))
			return -1;
	}
	return 0;
}

static void wait_for_end(const struct stat_run *run, int signals, u64 start)
{
	struct pollfd ends[] = { { .fd = signals, .events = POLLIN },
				 { .fd = run->child.pidfd, .events = POLLIN } };
	u64 deadline = run->target.duration_ns ? start + run->target.duration_ns : ~0ULL;
	bool watches_tasks = run->target.pids.count || run->target.tids.count;

	for (u64 now; (now = now_ns()) < deadline && !target_has_exited(&run->target);) {
		u64 wait = MIN(deadline - now, watches_tasks ? EXIT_CHECK_NS : 3600 * NSEC_PER_SEC);
		struct timespec timeout = { wait / NSEC_PER_SEC, wait % NSEC_PER_SEC };

		if (ppoll(ends, ARRAY_SIZE(ends), &timeout, NULL) > 0)
			return;
	}
}

static int catch_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int count(struct stat_run *run)
{
	int signals = catch_signals(), result;
	u64 start;

	if (signals < 0)
		return fail("cannot catch signals: %m");
	result = open_counters(run);
	start = now_ns();
	for (size_t i = 0; i < run->counters.count && !target_is_command(&run->target); i++)
		counter_start(&run->counters.items[i]);
	if (!result && run->target.command)
		result = child_release(&run->child);
	if (!result)
		wait_for_end(run, signals, start);
	for (size_t i = 0; i < run->counters.count; i++)
		counter_stop(&run->counters.items[i]);
	run->elapsed_ns = now_ns() - start;
	for (size_t i = 0; i < run->counters.count && !result; i++)
		result = counter_read(&run->counters.items[i]);
	close(signals);
	return result;
}

static void print_ids(FILE *out, const char *what, const id_list *ids)
{
	for (size_t i = 0; i < ids->count; i++)
		fprintf(out, "%s%d", i ? "," : what, ids->items[i]);
}

static void print_word(FILE *out, const char *word)
{
	struct buffer text = { 0 };

	text_add_clean(&text, word);
	fprintf(out, " %s", text_string(&text));
	vector_free(&text);
}

static void print_title(FILE *out, const struct target *target)
{
	fputs("\n Counts for", out);
	for (char **word = target->command; target_is_command(target) && *word; word++)
		print_word(out, *word);
	print_ids(out, " process ", &target->pids);
	print_ids(out, " thread ", &target->tids);
	if (target->cgroup) {
		fputs(" cgroup", out);
		print_word(out, target->cgroup);
	}
	print_ids(out, " CPU ", &target->cpus);
	fputs(target->all_cpus && !target->cpus.count ? " all CPUs:\n\n" : ":\n\n", out);
}

static void print_results(const struct stat_run *run, FILE *out)
{
	struct stat_table table = { run->counters.items, run->counters.count, run->elapsed_ns,
				    run->separator };
	struct rusage used;

	if (!run->separator)
		print_title(out, &run->target);
	stat_table_print(&table, out);
	if (run->separator)
		return;
	fprintf(out, "\n%18.6f seconds time elapsed\n", (double)run->elapsed_ns / NSEC_PER_SEC);
	if (target_is_command(&run->target) && !getrusage(RUSAGE_CHILDREN, &used))
		fprintf(out, "%11ld.%06ld seconds user\n%11ld.%06ld seconds sys\n",
			used.ru_utime.tv_sec, used.ru_utime.tv_usec, used.ru_stime.tv_sec,
			used.ru_stime.tv_usec);
}

/* Returns the exit status. */
static int count_and_print(struct stat_run *run)
{
	const char *name = run->output ? run->output : "standard output";
	int result, status;
	FILE *out;

	run->child = (struct child){ .pidfd = -1, .socket = -1 };
	if (run->target.command && child_prepare(&run->child, &run->target))
		return run->child.status;
	out = run->output ? fopen(run->output, "we") : stdout;
	result = out ? count(run) : fail("cannot create %s: %m", name);
	status = child_finish(&run->child);
	if (!result)
		print_results(run, out);
	if (out && fclose(out))
		result = fail("cannot write %s: %m", name);
	return result && !status ? EXIT_FAILURE : status;
}

static int run_stat(int argc, char **argv)
{
	struct stat_run run = { 0 };
	int status = parse_options(&run, argc, argv) ? EXIT_USAGE : 0;

	if (!status && run.wants_help)
		printf("%s%s%s", usage, target_help, examples);
	else if (!status)
		status = count_and_print(&run);
	for (size_t i = 0; i < run.counters.count; i++)
		counter_close(&run.counters.items[i]);
	vector_free(&run.counters);
	event_list_free(&run.events);
	target_free(&run.target);
	return status;
}

COMMAND(stat, .summary = "count events", .run = run_stat);
