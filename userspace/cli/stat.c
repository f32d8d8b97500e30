// SPDX-License-Identifier: GPL-2.0
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/view.h"
#include "events/child.h"
#include "events/event_names.h"
#include "views/stat_table.h"

#define EXIT_CHECK_NS (50 * NSEC_PER_MSEC)
#define DEFAULT_EVENTS "context-switches,cpu-migrations,page-faults,cycles,instructions"

static struct target *const target = &the_sampling.target;
static struct event_list *const events = &the_sampling.events;
static const char *output = "-";

static VECTOR(struct counter) counters;
static struct child child = { .pidfd = -1 };
static u64 elapsed_ns;

static const struct cli_option options[] = {
	{ "event", 'e', "EVENT", "what to count; `stackwell list` shows the choice",
	  .take = take_events },
	{ "filter", 0, "EXPRESSION", FILTER_HELP, .take = take_filter },
	{ "field-separator", 'x', "SEPARATOR",
	  "for programs: count, unit, event, nanoseconds counted, their\n"
	  "percentage, metric, metric's unit",
	  .take = take_separator },
	{ "output", 'o', "FILE", "instead of standard output", .text = &output },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "stat",
	.usage =
		"usage: stackwell stat [TARGET] [-e EVENT[,EVENT]] [-x SEPARATOR] [-o FILE] [-- COMMAND...]\n"
		"\n"
		"Counts events, until the command or the tasks end, the duration is over, or Ctrl-C.\n"
		"It needs no module. A percentage in brackets marks an event that had a counter only for\n"
		"that share of the time. Its count is scaled up, unless some kind of core lacks it.\n"
		"\n",
	.tables = { options, target_table },
	.examples = "\nExamples:\n"
		    "  stackwell stat -- make\n"
		    "  sudo stackwell stat -a --duration 5 -e cpu-clock,sched:sched_switch\n"
		    "  stackwell stat -p 1234 -x, -o counts.csv\n",
	.options_come_first = true,
};

static int add_default_events(void)
{
	static const char *const where_supported[] = { "stalled-cycles-frontend",
						       "stalled-cycles-backend" };
	bool counts_cpus = target->all_cpus || target->cpus.count || target->cgroup;
	int result = event_list_parse(events, counts_cpus ? "cpu-clock," DEFAULT_EVENTS :
							    "task-clock," DEFAULT_EVENTS);

	for (size_t i = 0; i < ARRAY_SIZE(where_supported); i++) {
		struct stackwell_event spec = { 0 };

		if (event_find_generic(where_supported[i], &spec) && event_is_supported(&spec))
			result |= event_list_parse(events, where_supported[i]);
	}
	return result | event_list_parse(events, "branches,branch-misses");
}

static int prepare(char **rest)
{
	if (target_finish(target, rest))
		return -1;
	if (!events->list.count && add_default_events())
		return -1;
	return event_list_define(events, target);
}

/* Raises the limit of open files first: each event takes one on each thread or CPU. */
static int open_counters(void)
{
	struct rlimit files;

	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	for (size_t i = 0; i < events->list.count; i++) {
		if (counter_open(vector_push(&counters), &events->list.items[i], target, child.pid))
			return -1;
	}
	return 0;
}

static void wait_for_end(int signals, u64 start)
{
	struct pollfd ends[] = { { .fd = signals, .events = POLLIN },
				 { .fd = child.pidfd, .events = POLLIN } };
	u64 deadline = target->duration_ns ? start + target->duration_ns : ~0ULL;
	bool watches_tasks = target->pids.count || target->tids.count;

	for (u64 now; (now = now_ns()) < deadline && !target_has_exited(target);) {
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

static int count(void)
{
	int signals = catch_signals(), result;
	u64 start;

	if (signals < 0)
		return fail("cannot catch signals: %m");
	result = open_counters();
	start = now_ns();
	for (size_t i = 0; i < counters.count && !target_is_command(target); i++)
		counter_control(&counters.items[i], PERF_EVENT_IOC_ENABLE);
	if (!result && target->command)
		result = child_release(&child);
	if (!result)
		wait_for_end(signals, start);
	for (size_t i = 0; i < counters.count; i++)
		counter_control(&counters.items[i], PERF_EVENT_IOC_DISABLE);
	elapsed_ns = now_ns() - start;
	for (size_t i = 0; i < counters.count && !result; i++)
		result = counter_read(&counters.items[i]);
	return result;
}

static void print_title(FILE *out)
{
	AUTO_FREE struct buffer text = { 0 };

	for (char **word = target->command; target_is_command(target) && *word; word++) {
		text_add_char(&text, ' ');
		text_add_clean(&text, *word);
	}
	text_add_ids(&text, " process ", &target->pids);
	text_add_ids(&text, " thread ", &target->tids);
	if (target->cgroup) {
		text_add(&text, " cgroup ");
		text_add_clean(&text, target->cgroup);
	}
	text_add_ids(&text, " CPU ", &target->cpus);
	fprintf(out, "\n Counts for%s%s:\n\n", text_string(&text),
		target->all_cpus && !target->cpus.count ? " all CPUs" : "");
}

static void print_results(FILE *out)
{
	struct stat_table table = { counters.items, counters.count, elapsed_ns, view.separator };
	struct rusage used;

	if (!view.separator)
		print_title(out);
	stat_table_print(&table, out);
	if (view.separator)
		return;
	fprintf(out, "\n%18.6f seconds time elapsed\n", (double)elapsed_ns / NSEC_PER_SEC);
	if (target_is_command(target) && !getrusage(RUSAGE_CHILDREN, &used))
		fprintf(out, "%11ld.%06ld seconds user\n%11ld.%06ld seconds sys\n",
			used.ru_utime.tv_sec, used.ru_utime.tv_usec, used.ru_stime.tv_sec,
			used.ru_stime.tv_usec);
}

static int count_and_print(void)
{
	bool is_file = strcmp(output, "-") != 0;
	const char *name = is_file ? output : "standard output";
	int result, status;
	FILE *out;

	if (target->command && child_prepare(&child, target))
		return child_finish(&child);
	out = is_file ? fopen(output, "we") : stdout;
	result = out ? count() : fail("cannot create %s: %m", name);
	status = child_finish(&child);
	if (!result)
		print_results(out);
	/* A probe that is in use cannot be removed. */
	for (size_t i = 0; i < counters.count; i++)
		counter_close(&counters.items[i]);
	if (out && fclose(out))
		result = fail("cannot write %s: %m", name);
	return result && !status ? EXIT_FAILURE : status;
}

COMMAND(stat, .summary = "count events", .run = count_and_print);
