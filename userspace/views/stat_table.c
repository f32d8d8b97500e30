// SPDX-License-Identifier: GPL-2.0
#include "views/stat_table.h"

#include <string.h>

#include "base/text.h"

#define COUNT_WIDTH 18
#define MIN_NAME_WIDTH 24
#define LABEL_WIDTH 24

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
	return counter->is_supported && counter->fds.count &&
	       (counter->running_ns || !counter->enabled_ns);
}

static bool is_multiplexed(const struct counter *counter)
{
	return counter->running_ns < counter->enabled_ns;
}

/*
 * The count, scaled up for the time that the event had no counter. Not so if some cores lack the
 * event: the kernel does not tell time on those from time without a free counter.
 */
static long double estimate(const struct counter *counter)
{
	if (!is_multiplexed(counter) || !counter->running_ns || counter->event->misses_cores)
		return counter->count;
	return (long double)counter->count * counter->enabled_ns / counter->running_ns;
}

static double percent_running(const struct counter *counter)
{
	return is_multiplexed(counter) ? 100.0 * counter->running_ns / counter->enabled_ns : 100;
}

static bool is_hardware(const struct counter *counter, u64 config)
{
	return counter->event->spec.type == PERF_TYPE_HARDWARE &&
	       counter->event->spec.config == config;
}

/* The count of another event under the same modifiers as @counter, or 0. */
static double sibling(const struct stat_table *table, const struct counter *counter, u32 type,
		      u64 config)
{
	for (size_t i = 0; i < table->nr_counters; i++) {
		const struct stackwell_event *spec = &table->counters[i].event->spec;

		if (spec->type == type && spec->config == config &&
		    spec->flags == counter->event->spec.flags)
			return estimate(&table->counters[i]);
	}
	return 0;
}

static double cpu_time_ns(const struct stat_table *table)
{
	for (size_t i = 0; i < table->nr_counters; i++) {
		if (event_is_clock(table->counters[i].event) && table->counters[i].count)
			return estimate(&table->counters[i]);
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
			return ratio(estimate(counter),
				     sibling(table, counter, spec->type, shares[i].whole), 2,
				     shares[i].label);
	}
	if (spec->type == PERF_TYPE_HW_CACHE && spec->config & miss)
		return ratio(estimate(counter),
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
		return ratio(estimate(counter), table->elapsed_ns, 3, "CPUs utilized");
	if (is_hardware(counter, PERF_COUNT_HW_CPU_CYCLES))
		return ratio(estimate(counter), cpu_time_ns(table), 3, "GHz");
	return share.label || counter->unit ? share : rate(estimate(counter), cpu_time_ns(table));
}

static struct metric second_metric(const struct stat_table *table, const struct counter *counter)
{
	double front =
		sibling(table, counter, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND);
	double back =
		sibling(table, counter, PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND);

	if (!is_hardware(counter, PERF_COUNT_HW_INSTRUCTIONS) || !(front + back > 0))
		return (struct metric){ 0 };
	return ratio(MAX(front, back), estimate(counter), 2, "stalled cycles per insn");
}

/* The count in its unit, or why there is none; to be freed. */
static char *count_text(const struct counter *counter, bool groups_digits)
{
	AUTO_FREE struct buffer grouped = { 0 };
	AUTO_FREE char *plain = xasprintf("%.*Lf", counter->scale == (u64)counter->scale ? 0 : 2,
					  estimate(counter) * counter->scale);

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

static void print_aligned(const struct stat_table *table, const struct counter *counter,
			  const struct widths *widths, FILE *out)
{
	struct metric first = first_metric(table, counter), second = second_metric(table, counter);
	bool is_marked = is_multiplexed(counter);
	AUTO_FREE char *count = count_text(counter, true);

	fprintf(out, "%*s %-*s %-*s", widths->count, count, widths->unit, counter->unit ?: "",
		first.label || is_marked ? widths->name : 0, counter->event->name);
	if (first.label)
		print_metric(out, first, is_marked);
	if (is_marked)
		fprintf(out, "%*s(%.2f%%)", first.label ? 0 : LABEL_WIDTH + 13, "",
			percent_running(counter));
	fputc('\n', out);
	if (second.label) {
		fprintf(out, "%*s", widths->count + widths->unit + widths->name + 2, "");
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

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		text_add_field(&line, fields[i], separator);
		text_add(&line, separator);
	}
	text_printf(&line, "%llu%s%.2f%s", counter->running_ns, separator, percent_running(counter),
		    separator);
	add_metric_fields(&line, first_metric(table, counter), separator);
	for (size_t i = 0; second.label && i < ARRAY_SIZE(fields) + 2; i++)
		text_add(&line, separator);
	if (second.label)
		add_metric_fields(&line, second, separator);
	fputs(text_string(&line), out);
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
		if (table->separator)
			print_separated(table, &table->counters[i], out);
		else
			print_aligned(table, &table->counters[i], &widths, out);
	}
}
