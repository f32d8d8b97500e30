/* SPDX-License-Identifier: GPL-2.0 */
/* One run of `stat`: all its counters, its command and its clock. */
#ifndef EVENTS_COUNTING_H
#define EVENTS_COUNTING_H

#include "events/child.h"
#include "events/counters.h"

struct counting {
	const struct target *target;
	struct event_list *events;
	bool is_per_cpu;

	VECTOR(struct counter) counters; /* by event, and then by CPU */
	struct child child;
	u64 started_at;
	u64 read_at;
	u64 stopped_at; /* or 0 */
	u64 times_ns[NR_TIMERS]; /* the duration is that since the read before */
	bool was_interrupted;
};

/* These return 0 or -1. Forks the command, which is held. Undoes what an earlier run has left. */
int counting_prepare(struct counting *counting);
/* Lets the command go, and returns after the target's delay. */
int counting_start(struct counting *counting);
/* Gives each counter, timers too, its latest reading. */
int counting_read(struct counting *counting);

/* Returns true at @until, or false once the target or the time is at its end, or on a signal. */
bool counting_wait(struct counting *counting, u64 until);
/* Stops the counters, which can still be read, and ends the command. Returns its status. */
int counting_stop(struct counting *counting);
void counting_close(struct counting *counting);

#endif
