// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "cli/view.h"
#include "events/event_names.h"
#include "events/repeats.h"
#include "events/tasks.h"
#include "views/stat_table.h"

#define MAX_RUNS 1000000
#define DEFAULT_EVENTS "context-switches,cpu-migrations,page-faults,cycles,instructions"

static struct target *const target = &the_sampling.target;
static struct event_list *const events = &the_sampling.events;
static const char *output = "-";
static u64 nr_runs = 1; /* 0: until a signal */
static u64 interval_ns;
static size_t detail;

static struct counting counting = { .target = &the_sampling.target,
				    .events = &the_sampling.events };
static struct repeats repeats;

static int take_runs(const char *text)
{
	return parse_number("-r", text, 0, MAX_RUNS, &nr_runs);
}

static int take_interval(const char *text)
{
	if (parse_duration("-I", text, NSEC_PER_MSEC, &interval_ns))
		return -1;
	return interval_ns >= NSEC_PER_MSEC ? 0 : fail("-I must be at least a millisecond");
}

static int add_detail(const char *none __attribute__((unused)))
{
	detail++;
	return 0;
}

static const struct cli_option options[] = {
	{ "event", 'e', "EVENT", "what to count; `stackwell list` shows the choice",
	  .take = take_events },
	{ "filter", 0, "EXPRESSION", FILTER_HELP, .take = take_filter },
	{ "detailed", 'd', NULL, "the caches too; twice, the TLBs; three times, prefetches",
	  .take = add_detail },
	{ "repeat", 'r', "N", "the mean of N runs, and its standard error; 0 is until Ctrl-C",
	  .take = take_runs },
	{ "interval-print", 'I', "MSEC", "the counts of each such interval, after its time",
	  .take = take_interval },
	{ "no-aggr", 'A', NULL, "a line for each CPU, with -a, -C or -G",
	  .set = &counting.is_per_cpu },
	{ "field-separator", 'x', "SEPARATOR",
	  "for programs: count, unit, event, nanoseconds counted, their\n"
	  "percentage, metric, metric's unit",
	  .take = take_separator },
	{ "output", 'o', "FILE", "instead of standard output", .text = &output },
	{ .letter = 'i', .set = &the_sampling.target.no_inherit },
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
		    "  stackwell stat -r 10 -d -- ./app\n"
		    "  sudo stackwell stat -a -A -I 1000 -e context-switches\n"
		    "  sudo stackwell stat -a --duration 5 -e cpu-clock,sched:sched_switch\n"
		    "  stackwell stat -p 1234 -x, -o counts.csv\n",
	.options_come_first = true,
};

static int add_default_events(void)
{
	static const char *const where_supported[] = { "stalled-cycles-frontend",
						       "stalled-cycles-backend" };
	int result =
		event_list_parse(events, target_names_cpus(target) ? "cpu-clock," DEFAULT_EVENTS :
								     "task-clock," DEFAULT_EVENTS);

	for (size_t i = 0; i < ARRAY_SIZE(where_supported); i++) {
		struct stackwell_event spec = { 0 };

		if (event_find_generic(where_supported[i], &spec) && event_is_supported(&spec))
			result |= event_list_parse(events, where_supported[i]);
	}
	return result | event_list_parse(events, "branches,branch-misses");
}

static int add_details(void)
{
	static const char *const levels[] = {
		"L1-dcache-loads,L1-dcache-load-misses,LLC-loads,LLC-load-misses",
		"L1-icache-loads,L1-icache-load-misses,dTLB-loads,dTLB-load-misses,iTLB-loads,iTLB-load-misses",
		"L1-dcache-prefetches,L1-dcache-prefetch-misses",
	};
	int result = 0;

	for (size_t i = 0; i < MIN(detail, ARRAY_SIZE(levels)); i++)
		result |= event_list_parse(events, levels[i]);
	return result;
}

static int prepare(char **rest)
{
	if (target_finish(target, rest))
		return -1;
	if (counting.is_per_cpu && !target_names_cpus(target))
		return fail("-A goes with -a, -C or -G: a task's count is not kept by CPU");
	if (nr_runs != 1 && !target->command && !target->duration_ns)
		return fail("-r needs a command to repeat, or --duration");
	if ((!events->list.count && add_default_events()) || add_details())
		return -1;
	for (size_t i = 0; i < events->list.count && counting.is_per_cpu; i++) {
		if (events->list.items[i].is_per_core)
			return fail(
				"-A has a line for each CPU, and no percore; for one core's sum, give -C its CPUs");
	}
	if (event_list_define(events, target))
		return -1;
	tasks_note_children(target);
	return 0;
}

static const char *output_name(void)
{
	return strcmp(output, "-") ? output : "standard output";
}

static void print_title(FILE *out)
{
	AUTO_FREE struct buffer text = { 0 };

	for (char **word = target->command; target_is_command(target) && *word; word++) {
		text_add_char(&text, ' ');
		text_add_clean(&text, *word);
	}
	if (target->owner) {
		text_add(&text, " user ");
		text_add_clean(&text, target->owner);
	} else {
		text_add_ids(&text, " process ", &target->pids);
	}
	text_add_ids(&text, " thread ", &target->tids);
	if (target->cgroup) {
		text_add(&text, " cgroup ");
		text_add_clean(&text, target->cgroup);
	}
	text_add_ids(&text, " CPU ", &target->cpus);
	text_add(&text, target->all_cpus && !target->cpus.count ? " all CPUs" : "");
	if (nr_runs != 1)
		text_printf(&text, " (%llu run%s)", repeats.nr_runs,
			    repeats.nr_runs > 1 ? "s" : "");
	fprintf(out, "\n Counts for%s:\n\n", text_string(&text));
}

static struct stat_table table_of_latest(void)
{
	return (struct stat_table){
		.counters = counting.counters.items,
		.nr_counters = counting.counters.count,
		.elapsed_ns = counting.times_ns[TIMER_DURATION],
		.separator = view.separator,
		.time_ns = interval_ns ? counting.read_at - counting.started_at : 0,
		.is_per_cpu = counting.is_per_cpu,
		.has_errors = nr_runs != 1 && !interval_ns,
	};
}

static double seconds_of(enum event_timer timer)
{
	return (double)counting.times_ns[timer] / NSEC_PER_SEC;
}

static void print_results(FILE *out)
{
	double error = repeats_error(&repeats, &repeats.times[TIMER_DURATION]);
	struct stat_table table;

	repeats_finish(&repeats, &counting);
	table = table_of_latest();
	if (!view.separator)
		print_title(out);
	stat_table_print(&table, out);
	if (view.separator)
		return;
	fprintf(out, "\n%18.6f ", seconds_of(TIMER_DURATION));
	if (table.has_errors)
		fprintf(out, "+- %.6f seconds time elapsed  ( +-%6.2f%% )\n",
			seconds_of(TIMER_DURATION) * error / 100, error);
	else
		fputs("seconds time elapsed\n", out);
	if (target_is_command(target))
		fprintf(out, "%18.6f seconds user\n%18.6f seconds sys\n", seconds_of(TIMER_USER),
			seconds_of(TIMER_SYSTEM));
}

/* Returns -1 also if nobody reads it any more. */
static int print_interval(FILE *out)
{
	bool is_first = counting.read_at == counting.started_at;
	struct stat_table table;

	if (counting_read(&counting))
		return -1;
	table = table_of_latest();
	if (is_first && !view.separator)
		stat_table_print_titles(&table, out);
	stat_table_print(&table, out);
	return fflush(out) ? fail("cannot write %s: %m", output_name()) : 0;
}

/* Intervals keep to their grid, however late one has ended. */
static u64 end_of_interval(void)
{
	return interval_ns ? counting.read_at + interval_ns -
				     (counting.read_at - counting.started_at) % interval_ns :
			     ~0ULL;
}

/* Sets *@status to the command's. A run that was cut short counts only if it is the first. */
static int count_once(FILE *out, int *status)
{
	int result = counting_start(&counting);

	while (!result && counting_wait(&counting, end_of_interval()))
		result = print_interval(out);
	*status = counting_stop(&counting);
	if (result || interval_ns)
		return result ?: print_interval(out);
	if (counting.was_interrupted && repeats.nr_runs)
		return 0;
	return counting_read(&counting) ?: repeats_add(&repeats, &counting);
}

static int count_all(FILE *out, int *status)
{
	for (u64 run = 1; !count_once(out, status); run++) {
		if (run == nr_runs || counting.was_interrupted)
			return 0;
		if (counting_prepare(&counting)) {
			*status = counting_stop(&counting);
			break;
		}
	}
	return -1;
}

static int count_and_print(void)
{
	int result, status;
	FILE *out;

	/* A command that cannot be run must not cost the output file. */
	if (counting_prepare(&counting))
		return counting_stop(&counting);
	out = strcmp(output, "-") ? fopen(output, "we") : stdout;
	if (!out) {
		fail("cannot create %s: %m", output);
		counting_stop(&counting);
		return EXIT_FAILURE;
	}
	if (interval_ns)
		signal(SIGPIPE, SIG_IGN);
	result = count_all(out, &status);
	if (!result && !interval_ns)
		print_results(out);
	/* A probe that is in use cannot be removed. */
	counting_close(&counting);
	if (fclose(out) && !result)
		result = fail("cannot write %s: %m", output_name());
	return result && !status ? EXIT_FAILURE : status;
}

COMMAND(stat, .summary = "count events", .run = count_and_print);
