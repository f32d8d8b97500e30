// SPDX-License-Identifier: GPL-2.0
#include "views/stat_table.h"

#include <string.h>

#include "base/text.h"

#define COUNT_WIDTH 18
#define MIN_NAME_WIDTH 24
#define LABEL_WIDTH 24
#define CPU_WIDTH 4

struct metric {
	double value;
	int decimals;
	const char *label; /* NULL where there is none; begins with '%' for a percentage */
};

struct widths {
	int count, unit, name;
};

/* A counter that was never enabled belongs to a task that never ran, and has counted 0. */
static bool has_count(const struct counter *counter)
{
	return counter->is_supported && (counter->fds.count || counter->event->timer) &&
	       (counter->latest.running_ns || !counter->latest.enabled_ns);
}

static bool is_multiplexed(const struct counter *counter)
{
	return counter->latest.running_ns < counter->latest.enabled_ns && !counter->event->timer;
}

static double percent_running(const struct counter *counter)
{
	return is_multiplexed(counter) ?
		       100.0 * counter->latest.running_ns / counter->latest.enabled_ns :
		       100;
}

static bool is_hardware(const struct counter *counter, u64 config)
{
	return counter->event->spec.type == PERF_TYPE_HARDWARE &&
	       counter->event->spec.config == config;
}

/* The count of another event under the same modifiers, and on the same CPU, as @counter, or 0. */
static double sibling(const struct stat_table *table, const struct counter *counter, u32 type,
		      u64 config)
{
	for (size_t i = 0; i < table->nr_counters; i++) {
		const struct stackwell_event *spec = &table->counters[i].event->spec;

		if (spec->type == type && spec->config == config &&
		    spec->flags == counter->event->spec.flags &&
		    table->counters[i].cpu == counter->cpu)
			return counter_estimate(&table->counters[i]);
	}
	return 0;
}

static double cpu_time_ns(const struct stat_table *table, int cpu)
{
	for (size_t i = 0; i < table->nr_counters; i++) {
		const struct counter *clock = &table->counters[i];

		if (event_is_clock(clock->event) && clock->latest.count && clock->cpu == cpu)
			return counter_estimate(clock);
	}
	return 0;
}

static struct metric ratio(double part, double whole, int decimals, const char *label)
{
	if (!(whole > 0))
		return (struct metric){ 0 };
	return (struct metric){ (label[0] == '%' ? 100 : 1) * part / whole, decimals, label };
}

static struct metric rate(double count, double nanoseconds)
{
	static const char *const labels[] = { "/sec", "K/sec", "M/sec", "G/sec" };
	struct metric metric = ratio(count * NSEC_PER_SEC, nanoseconds, 3, labels[0]);

	for (size_t i = 1; i < ARRAY_SIZE(labels) && metric.value >= 1000; i++) {
		metric.value /= 1000;
		metric.label = labels[i];
	}
	return metric;
}

static struct metric share_of_sibling(const struct stat_table *table, const struct counter *counter)
{
	static const struct {
		u64 part, whole;
		const char *label;
	} shares[] = {
		{ PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES, "insn per cycle" },
		{ PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, PERF_COUNT_HW_CPU_CYCLES,
		  "% frontend cycles idle" },
		{ PERF_COUNT_HW_STALLED_CYCLES_BACKEND, PERF_COUNT_HW_CPU_CYCLES,
		  "% backend cycles idle" },
		{ PERF_COUNT_HW_BRANCH_MISSES, PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		  "% of all branches" },
		{ PERF_COUNT_HW_CACHE_MISSES, PERF_COUNT_HW_CACHE_REFERENCES,
		  "% of all cache refs" },
	};
	const u64 miss = PERF_COUNT_HW_CACHE_RESULT_MISS << 16;
	const struct stackwell_event *spec = &counter->event->spec;

	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		if (is_hardware(counter, shares[i].part))
			return ratio(counter_estimate(counter),
				     sibling(table, counter, spec->type, shares[i].whole), 2,
				     shares[i].label);
	}
	if (spec->type == PERF_TYPE_HW_CACHE && spec->config & miss)
		return ratio(counter_estimate(counter),
			     sibling(table, counter, spec->type, spec->config & ~miss), 2,
			     "% of all accesses");
	return (struct metric){ 0 };
}

static struct metric first_metric(const struct stat_table *table, const struct counter *counter)
{
	struct metric share = share_of_sibling(table, counter);

	if (!has_count(counter))
		return (struct metric){ 0 };
	if (event_is_clock(counter->event))
		return ratio(counter_estimate(counter), table->elapsed_ns, 3, "CPUs utilized");
	if (is_hardware(counter, PERF_COUNT_HW_CPU_CYCLES))
		return ratio(counter_estimate(counter), cpu_time_ns(table, counter->cpu), 3, "GHz");
	return share.label || counter->unit ?
		       share :
		       rate(counter_estimate(counter), cpu_time_ns(table, counter->cpu));
}

static struct metric second_metric(const struct stat_table *table, const struct counter *counter)
{
	double front =
		sibling(table, counter, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND);
	double back =
		sibling(table, counter, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND);

	if (!is_hardware(counter, PERF_COUNT_HW_INSTRUCTIONS) || !(front + back > 0))
		return (struct metric){ 0 };
	return ratio(MAX(front, back), counter_estimate(counter), 2, "stalled cycles per insn");
}

/* The count in its unit, or why there is none; to be freed. */
static char *count_text(const struct counter *counter, bool groups_digits)
{
	AUTO_FREE struct buffer grouped = { 0 };
	AUTO_FREE char *plain = xasprintf("%.*Lf", counter->scale == (u64)counter->scale ? 0 : 2,
					  counter_estimate(counter) * counter->scale);

	if (!has_count(counter))
		return xstrdup(counter->is_supported ? "<not counted>" : "<not supported>");
	text_add_grouped(&grouped, plain);
	return xstrdup(groups_digits ? text_string(&grouped) : plain);
}

static void print_metric(FILE *out, struct metric metric, bool pads)
{
	bool is_percentage = metric.label[0] == '%';

	fprintf(out, " # %8.*f%s%-*s", metric.decimals, metric.value, is_percentage ? "" : "  ",
		pads ? LABEL_WIDTH + 2 * is_percentage : 0, metric.label);
}

/* Adds what -I and -A put before each line. */
static void add_lead(struct buffer *line, const struct stat_table *table,
		     const struct counter *counter)
{
	const char *separator = table->separator ?: " ";

	if (table->time_ns)
		text_printf(line, "%6llu.%09llu%s", table->time_ns / NSEC_PER_SEC,
			    table->time_ns % NSEC_PER_SEC, separator);
	if (table->is_per_cpu)
		text_printf(line, "CPU%-*d%s", table->separator ? 0 : CPU_WIDTH, counter->cpu,
			    separator);
}

static void print_aligned(const struct stat_table *table, const struct counter *counter,
			  const struct widths *widths, FILE *out)
{
	struct metric first = first_metric(table, counter), second = second_metric(table, counter);
	bool has_error = table->has_errors && has_count(counter);
	bool is_marked = is_multiplexed(counter) || has_error;
	AUTO_FREE char *count = count_text(counter, true);
	AUTO_FREE struct buffer lead = { 0 };

	add_lead(&lead, table, counter);
	fprintf(out, "%s%*s %-*s %-*s", text_string(&lead), widths->count, count, widths->unit,
		counter->unit ?: "", first.label || is_marked ? widths->name : 0,
		counter->event->name);
	if (first.label)
		print_metric(out, first, is_marked);
	else if (is_marked)
		fprintf(out, "%*s", LABEL_WIDTH + 13, "");
	if (has_error)
		fprintf(out, "( +-%6.2f%% )", counter->error);
	if (is_multiplexed(counter))
		fprintf(out, "%s(%.2f%%)", has_error ? "  " : "", percent_running(counter));
	fputc('\n', out);
	if (second.label) {
		fprintf(out, "%s%*s", text_string(&lead),
			widths->count + widths->unit + widths->name + 2, "");
		print_metric(out, second, false);
		fputc('\n', out);
	}
}

static void add_metric_fields(struct buffer *line, struct metric metric, const char *separator)
{
	if (metric.label) {
		text_printf(line, "%.*f%s", metric.decimals, metric.value, separator);
		text_add_field(line, metric.label + strspn(metric.label, "% "), separator);
	}
	text_printf(line, "%s\n", metric.label ? "" : separator);
}

static void print_separated(const struct stat_table *table, const struct counter *counter,
			    FILE *out)
{
	struct metric second = second_metric(table, counter);
	const char *separator = table->separator;
	AUTO_FREE char *count = count_text(counter, false);
	const char *fields[] = { count, counter->unit ?: "", counter->event->name };
	AUTO_FREE struct buffer line = { 0 };

	add_lead(&line, table, counter);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		text_add_field(&line, fields[i], separator);
		text_add(&line, separator);
	}
	if (table->has_errors)
		text_printf(&line, "%.2f%%%s", counter->error, separator);
	text_printf(&line, "%llu%s%.2f%s", counter->latest.running_ns, separator,
		    percent_running(counter), separator);
	add_metric_fields(&line, first_metric(table, counter), separator);
	if (second.label) {
		add_lead(&line, table, counter);
		for (size_t i = 0; i < ARRAY_SIZE(fields) + 2 + table->has_errors; i++)
			text_add(&line, separator);
		add_metric_fields(&line, second, separator);
	}
	fputs(text_string(&line), out);
}

void stat_table_print_titles(const struct stat_table *table, FILE *out)
{
	fprintf(out, "#%15s %-*s%*s unit events\n", "time", table->is_per_cpu ? CPU_WIDTH + 4 : 0,
		table->is_per_cpu ? "CPU" : "", COUNT_WIDTH, "counts");
}

void stat_table_print(const struct stat_table *table, FILE *out)
{
	struct widths widths = { COUNT_WIDTH, strlen("msec"), MIN_NAME_WIDTH };

	for (size_t i = 0; i < table->nr_counters; i++) {
		const struct counter *counter = &table->counters[i];
		AUTO_FREE char *count = count_text(counter, true);

		widths.count = MAX(widths.count, (int)strlen(count));
		widths.unit = MAX(widths.unit, (int)strlen(counter->unit ?: ""));
		widths.name = MAX(widths.name, (int)strlen(counter->event->name));
	}
	for (size_t i = 0; i < table->nr_counters; i++) {
		const struct counter *counter = &table->counters[i];

		/* Its PMU does not serve this CPU. */
		if (table->is_per_cpu && counter->is_supported && !counter->fds.count &&
		    !counter->event->timer)
			continue;
		if (table->separator)
			print_separated(table, counter, out);
		else
			print_aligned(table, counter, &widths, out);
	}
}
