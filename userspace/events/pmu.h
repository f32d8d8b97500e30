/* SPDX-License-Identifier: GPL-2.0 */
/* The events that sysfs describes: pmu/term=value,alias/. */
#ifndef EVENTS_PMU_H
#define EVENTS_PMU_H

#include "events/events.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct core_pmu {
	char *name;
	u32 type;
	id_list cpus; /* those that are online; never empty */
};

typedef VECTOR(struct core_pmu) core_pmu_list;

/*
 * Applies comma-separated @terms to @event, as those of event->pmu, or only period=, freq=, name=
 * and config= where that is NULL. Returns 0 or -1.
 */
int pmu_apply_terms(struct event *event, const char *terms);
/* "pmu/alias/" for a file of its events/, to be freed; NULL for one that only describes another. */
char *pmu_alias_name(const char *file);
/* The PMUs that each serve one kind of core, read once. Only a hybrid machine has several. */
const core_pmu_list *core_pmus(void);

#endif
