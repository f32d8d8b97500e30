/* SPDX-License-Identifier: GPL-2.0 */
/* Counts events over a target through perf_event_open(), without the module. */
#ifndef EVENTS_COUNTERS_H
#define EVENTS_COUNTERS_H

#include "events/events.h"
#include "events/target.h"

struct counter {
	struct event *event;
	id_list fds; /* one for each CPU, or for each part of the event on each thread */
	bool follows_tasks;
	bool is_supported;
	double scale; /* from a count to @unit */
	char *unit; /* NULL for a plain count */

	/* Summed over the descriptors. Running is less than enabled where events took turns. */
	u64 count;
	u64 enabled_ns;
	u64 running_ns;
};

/*
 * @command is the held child, which is counted from its exec if it is the target. Returns 0, also
 * for an event that the machine lacks, or -1.
 */
int counter_open(struct counter *counter, struct event *event, const struct target *target,
		 pid_t command);
/* @request is PERF_EVENT_IOC_ENABLE or PERF_EVENT_IOC_DISABLE. */
void counter_control(struct counter *counter, unsigned long request);
/* Call it once. Returns 0 or -1. */
int counter_read(struct counter *counter);
void counter_close(struct counter *counter);

#endif
