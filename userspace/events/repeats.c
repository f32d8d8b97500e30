// SPDX-License-Identifier: GPL-2.0
#include "events/repeats.h"

#include <math.h>

#include "base/message.h"

static void series_add(struct series *series, long double value)
{
	series->sum += value;
	series->squares += value * value;
}

int repeats_add(struct repeats *repeats, const struct counting *counting)
{
	while (!repeats->nr_runs && repeats->counters.count < counting->counters.count)
		*vector_push(&repeats->counters) = (struct repeated_counter){ 0 };
	if (repeats->counters.count != counting->counters.count)
		return fail("a CPU came or went between two runs, so they have no mean");
	repeats->nr_runs++;
	for (int timer = 0; timer < NR_TIMERS; timer++)
		series_add(&repeats->times[timer], counting->times_ns[timer]);
	for (size_t i = 0; i < repeats->counters.count; i++) {
		const struct counter *counter = &counting->counters.items[i];
		struct repeated_counter *all = &repeats->counters.items[i];

		all->sum.count += counter->latest.count;
		all->sum.enabled_ns += counter->latest.enabled_ns;
		all->sum.running_ns += counter->latest.running_ns;
		series_add(&all->estimates, counter_estimate(counter));
	}
	return 0;
}

double repeats_error(const struct repeats *repeats, const struct series *series)
{
	long double runs = repeats->nr_runs, mean = series->sum / runs;
	long double deviations = series->squares - mean * series->sum;

	if (runs < 2 || !(deviations > 0))
		return 0;
	return (double)(100 * sqrtl(deviations / (runs - 1) / runs) / mean);
}

static u64 mean_of(const struct repeats *repeats, long double sum)
{
	return (u64)roundl(sum / repeats->nr_runs);
}

void repeats_finish(const struct repeats *repeats, struct counting *counting)
{
	for (int timer = 0; timer < NR_TIMERS; timer++)
		counting->times_ns[timer] = mean_of(repeats, repeats->times[timer].sum);
	for (size_t i = 0; i < MIN(repeats->counters.count, counting->counters.count); i++) {
		const struct repeated_counter *all = &repeats->counters.items[i];
		struct counter *counter = &counting->counters.items[i];

		counter->latest = (struct reading){ mean_of(repeats, all->sum.count),
						    mean_of(repeats, all->sum.enabled_ns),
						    mean_of(repeats, all->sum.running_ns) };
		counter->error = repeats_error(repeats, &all->estimates);
	}
}
