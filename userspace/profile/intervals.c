// SPDX-License-Identifier: GPL-2.0
#include "profile/intervals.h"

#include "base/message.h"

#define USUAL_INTERVALS 100
#define MAX_INTERVALS 1000000

u64 round_step_after(u64 step)
{
	static const u64 milliseconds[] = { 5,	     10,      50,      100,	500,	1000,
					    5000,    10000,   30000,   60000,	300000, 600000,
					    1800000, 3600000, 7200000, 21600000 };

	for (size_t i = 0; i < ARRAY_SIZE(milliseconds); i++) {
		if (milliseconds[i] * NSEC_PER_MSEC > step)
			return milliseconds[i] * NSEC_PER_MSEC;
	}
	return 2 * step;
}

struct intervals intervals_at(u64 moment, u64 step)
{
	s64 zone = local_zone_at(moment);

	return (struct intervals){ step, zone < 0 ? NSEC_PER_DAY + zone : (u64)zone };
}

int intervals_choose(struct intervals *intervals, const struct stream *stream)
{
	const struct plan *plan = &stream->plan;
	u64 length = plan->selected.last - plan->selected.first;
	u64 step = stream->epoch.selection->time_quantum;

	if (step && length / step > MAX_INTERVALS)
		return fail("that --time-quantum makes over %d intervals; --time chooses fewer",
			    MAX_INTERVALS);
	if (!step) {
		step = plan->has_pipe ? NSEC_PER_SEC : SHORTEST_ROUND_STEP;
		while (length / USUAL_INTERVALS > step)
			step = round_step_after(step);
	}
	*intervals = intervals_at(plan->selected.first ?: plan->whole.first, step);
	return 0;
}

u64 intervals_take(const struct intervals *intervals, const struct stream *stream,
		   struct sample *rest, u64 *weight)
{
	struct time_span span = time_spans_from(&stream->times, rest->time);
	u64 moment = moment_of(stream->anchor, span.first);
	u64 room = intervals->step - (moment + intervals->shift) % intervals->step;

	*weight = rest->weight;
	/* No recording's own length allows so long a wait, and dividing it would take hours. */
	if (rest->kind != STACKWELL_KIND_EVENT && rest->weight / intervals->step <= MAX_INTERVALS)
		*weight = MIN(*weight, MIN(room - 1, span.last - span.first) + 1);
	rest->time = span.first + *weight;
	rest->weight -= *weight;
	return interval_of(intervals, moment);
}
