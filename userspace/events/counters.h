/* SPDX-License-Identifier: GPL-2.0 */
/* Counts events over a target through perf_event_open(), without the module. */
#ifndef EVENTS_COUNTERS_H
#define EVENTS_COUNTERS_H

#include "events/events.h"
#include "events/target.h"

#define EVERY_CPU (-1)

struct reading {
	u64 count;
	u64 enabled_ns;
	u64 running_ns; /* less than that where events took turns */
};

struct counter {
	struct event *event;
	int cpu; /* the only one of the target's that it counts, or EVERY_CPU */
	id_list fds; /* for each part of the event, one on each CPU or each thread */
	bool follows_tasks;
	bool starts_at_exec;
	bool is_supported;
	double scale; /* from a count to @unit */
	char *unit; /* NULL for a plain count */

	/* Summed over the descriptors. */
	struct reading total;
	struct reading latest; /* since the read before */
	double error; /* if that is a mean: as repeats_error() */
};

/*
 * @command is the held child, which is counted from its exec if it is the target and there is no
 * delay. Returns 0, also for an event that the machine lacks, or -1.
 */
int counter_open(struct counter *counter, struct event *event, const struct target *target,
		 pid_t command, int cpu);
/* @request is PERF_EVENT_IOC_ENABLE or PERF_EVENT_IOC_DISABLE. */
void counter_control(struct counter *counter, unsigned long request);
/* Brings the total and the latest count up to date. Returns 0, or -1 after saying why. */
int counter_read(struct counter *counter);
/*
 * The latest count, scaled up for the time that the event had no counter. Not so if some cores lack
 * the event: the kernel does not tell time on those from time without a free counter.
 */
long double counter_estimate(const struct counter *counter);
void counter_close(struct counter *counter);

#endif
