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
typedef VECTOR(char *) pmu_names;

/*
 * Applies comma-separated @terms to @event, as those of event->pmu, or only period=, freq=, name=
 * and config= where that is NULL. Returns 0 or -1.
 */
int pmu_apply_terms(struct event *event, const char *terms);
/* The length of @text up to the first of @stops that is not between single quotes. */
size_t span_outside_quotes(const char *text, const char *stops);
/*
 * Adds, to be freed, the PMUs that @name stands for: itself, or else those that match it but for an
 * "uncore_" before and a number after.
 */
void pmus_find_by_name(const char *name, pmu_names *names);
void pmus_find_by_alias(const char *alias, pmu_names *names);
/* Adds the CPUs on which to open an event of @pmu, if it does not serve all. */
void pmu_find_cpus(const char *pmu, id_list *cpus);
/* "pmu/alias/" for a file of its events/, to be freed; NULL for one that only describes another. */
char *pmu_alias_name(const char *file);
/* The PMUs that each serve one kind of core, read once. Only a hybrid machine has several. */
const core_pmu_list *core_pmus(void);

#endif
