/* SPDX-License-Identifier: GPL-2.0 */
/* Clocks in nanoseconds, and a pace for chores. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <time.h>

#include "base/types.h"

static inline u64 timespec_ns(const struct timespec *time)
{
	return time->tv_sec * NSEC_PER_SEC + time->tv_nsec;
}

static inline u64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return timespec_ns(&now);
}

static inline u64 now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline u64 own_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Holds a chore that comes again and again to a share of the time. All zeros is ready for use. */
struct pacer {
	u64 paid_until; /* CLOCK_MONOTONIC */
};

/* Whether the chore may be done now, running ahead of its share by at most @credit_ns. */
static inline bool pacer_allows(const struct pacer *pacer, u64 credit_ns)
{
	return pacer->paid_until <= now_ns() + credit_ns;
}

/* The share is one part in @parts. */
static inline void pacer_charge(struct pacer *pacer, u64 spent_ns, unsigned int parts)
{
	u64 now = now_ns();

	pacer->paid_until = MAX(pacer->paid_until, now) + spent_ns * parts;
}

#endif
