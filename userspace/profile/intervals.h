/* SPDX-License-Identifier: GPL-2.0 */
/* Time in intervals of one length, which begin at round times of the local zone. */
#ifndef PROFILE_INTERVALS_H
#define PROFILE_INTERVALS_H

#include "profile/stream.h"

#define SHORTEST_ROUND_STEP NSEC_PER_MSEC

struct intervals {
	u64 step;
	u64 shift; /* what a moment gains so that one interval begins at 0 */
};

/* The next longer round length. It is a multiple of @step, which is one itself. */
u64 round_step_after(u64 step);
/* In the zone as it is at @moment. */
struct intervals intervals_at(u64 moment, u64 step);
/* Those of --time-quantum, or else at most 100 for the open @stream. Returns 0 or -1. */
int intervals_choose(struct intervals *intervals, const struct stream *stream);
/*
 * Takes off @rest, a selected sample of @stream, the first *@weight that lies in one interval, and
 * returns that interval's number. Only a wait can have some weight left.
 */
u64 intervals_take(const struct intervals *intervals, const struct stream *stream,
		   struct sample *rest, u64 *weight);

static inline u64 interval_of(const struct intervals *intervals, u64 moment)
{
	return (moment + intervals->shift) / intervals->step;
}

static inline u64 interval_start(const struct intervals *intervals, u64 number)
{
	return MAX(number * intervals->step, intervals->shift) - intervals->shift;
}

#endif
