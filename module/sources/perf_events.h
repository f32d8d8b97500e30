/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sampler's perf events. A command has one that its descendants inherit. Any other target has
 * one on each CPU, which misses no thread that is born while we attach. But a uprobe that has an
 * event on a CPU traps every process, so it can ask for an inherited one on each thread instead.
 */
#ifndef STACKWELL_PERF_EVENTS_H
#define STACKWELL_PERF_EVENTS_H

#include <linux/perf_event.h>
#include <linux/stackwell.h>

#include "sources/event_filter.h"

struct sampler;

struct cpu_counter {
	struct perf_event *event; /* or NULL */
	unsigned int hotplugs; /* of the CPU when the event was made */
};

struct sampled_event {
	struct sampler *sampler;
	u32 number;
	bool is_clock;
	bool is_hardware;
	struct perf_event_attr attr;
	u32 data_size;
	struct borrowed_filter filter;
	struct perf_event **inherited; /* some may be NULL */
	u32 nr_inherited;
	struct cpu_counter *cpus;
};

struct perf_events {
	struct list_head link; /* among those that follow CPU hotplug */
	bool enabled;
	u32 count; /* of those that were added */
	u64 uncovered_cpus;
	u64 enabled_ns; /* of the hardware events that have been released */
	u64 running_ns;
	struct sampled_event *list[STACKWELL_MAX_EVENTS];
};

int sw_perf_events_module_init(void);
void sw_perf_events_module_exit(void);

void sw_perf_events_init(struct perf_events *counters);
int sw_perf_events_add(struct sampler *sampler, const struct stackwell_event *event);
void sw_perf_events_start(struct perf_events *counters);
/* Handlers may still run, until a grace period has passed. */
void sw_perf_events_stop(struct perf_events *counters);
/* Needs a grace period since sw_perf_events_stop(). It may be called again. */
void sw_perf_events_deinit(struct perf_events *counters);

#endif
