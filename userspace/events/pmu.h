/* SPDX-License-Identifier: GPL-2.0 */
/* The events that sysfs describes: pmu/term=value,alias/. */
#ifndef EVENTS_PMU_H
#define EVENTS_PMU_H

#include <glob.h>

#include "events/events.h"

#define PMU_FOLDER "/sys/bus/event_source/devices"

struct core_pmu {
	char *name;
	u32 type;
	id_list cpus; /* those that are online; never empty */
};

struct core_pmus {
	VECTOR(struct core_pmu) list;
};

/*
 * Applies comma-separated @terms to @event, as those of event->pmu, or only period=, freq=, name=
 * and config= where that is NULL. Returns 0 or -1.
 */
int pmu_apply_terms(struct event *event, const char *terms);
/* Finds the files of the aliases that match @pattern, in any PMU. */
void pmu_find_aliases(const char *pattern, glob_t *found);
/* "pmu/alias/" for one of those files, to be freed; NULL for one that only describes another. */
char *pmu_alias_name(const char *file);
/* Lists the PMUs that each serve one kind of core. There are several only on a hybrid machine. */
void core_pmus_init(struct core_pmus *pmus);
void core_pmus_deinit(struct core_pmus *pmus);

#endif
