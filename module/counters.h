/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sampler's perf events. A command has one that its descendants inherit. Any other target has
 * one on each CPU, which misses no thread that is born while we attach.
 */
#ifndef STACKWELL_COUNTERS_H
#define STACKWELL_COUNTERS_H

#include <linux/perf_event.h>
#include <linux/stackwell.h>

struct sampler;

struct cpu_counter {
	struct perf_event *event; /* or NULL */
	unsigned int hotplugs; /* of the CPU when the event was made */
};

struct source {
	struct sampler *sampler;
	u32 number;
	bool is_clock;
	bool is_hardware;
	struct perf_event_attr attr;
	struct perf_event *inherited;
	struct cpu_counter *cpus;
};

struct counters {
	struct list_head link; /* among those that follow CPU hotplug */
	bool enabled;
	u32 count;
	struct source *sources[STACKWELL_MAX_EVENTS];
};

int counters_module_init(void);
void counters_module_exit(void);

void counters_init(struct counters *counters);
int counters_add(struct sampler *sampler, const struct stackwell_event *event);
void counters_enable(struct counters *counters);
/* Handlers may still run, until a grace period has passed. */
void counters_release(struct counters *counters);
/* After that. */
void counters_deinit(struct counters *counters);

#endif
