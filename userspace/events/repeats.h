/* SPDX-License-Identifier: GPL-2.0 */
/* The mean of several runs of `stat`, and how far it can be trusted. */
#ifndef EVENTS_REPEATS_H
#define EVENTS_REPEATS_H

#include "events/counting.h"

struct series {
	long double sum;
	long double squares;
};

struct repeated_counter {
	struct reading sum;
	struct series estimates;
};

/* All zeros has no run yet. */
struct repeats {
	u64 nr_runs;
	struct series times[NR_TIMERS];
	VECTOR(struct repeated_counter) counters;
};

/* Adds the latest readings. Returns 0, or -1 if the counters are not those of the earlier runs. */
int repeats_add(struct repeats *repeats, const struct counting *counting);
/* Puts the means in their place, and gives each counter its error. */
void repeats_finish(const struct repeats *repeats, struct counting *counting);
/* The standard error of the mean, as a percentage of that. */
double repeats_error(const struct repeats *repeats, const struct series *series);

#endif
