/* SPDX-License-Identifier: GPL-2.0 */
/* The events that tests sample on. */
#ifndef SELFTESTS_EVENTS_H
#define SELFTESTS_EVENTS_H

#include <linux/perf_event.h>
#include <linux/stackwell.h>

#include "lib/system.h"

/* Of struct stackwell_event in the first release. */
#define FIRST_EVENT_SIZE 48

struct stackwell_event software_event(u64 config, u64 period);
struct stackwell_event clock_event(u64 period);
/* Its period is longer on the debug kernel, where an interrupt alone can take a millisecond. */
struct stackwell_event user_clock_event(u64 period);
/* @name is such as "sched/sched_switch". */
struct stackwell_event tracepoint_event(const char *name);
struct stackwell_event write_breakpoint_event(u64 address);

/* An event that fires when a thread calls tick(), and hardly otherwise, so counts are exact. */
struct stackwell_event tick_event(void);
void tick(int times);
/*
 * One tick, and then other system calls from the same place. A deferred walk needs the thread to be
 * there, and QEMU's ppc64 raises its interrupt only when the host runs a timer's thread.
 */
void tick_and_stay(u64 nanoseconds);

/* The module's answer to an event that perf refuses with @error. On s390x it does not ask perf. */
int refusal_of_pmu_event(int error);

/* Has perf count the same event in the calling thread. Returns a descriptor, or -1. */
int perf_counter_open(struct stackwell_event event);
/* STACKWELL_KERNEL_LOCKS, or 0 on a kernel that lacks their tracepoints. */
u32 kernel_locks_if_traced(void);

#endif
