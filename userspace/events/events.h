/* SPDX-License-Identifier: GPL-2.0 */
/* Events in perf's spelling. */
#ifndef EVENTS_EVENTS_H
#define EVENTS_EVENTS_H

#include <linux/stackwell.h>

#include "base/older_libraries.h"
#include "events/target.h"

#define EXCLUDE_MACHINES (STACKWELL_EVENT_EXCLUDE_HOST | STACKWELL_EVENT_EXCLUDE_GUEST)
/* Of perf_event_attr, config3 and config4. The module has no use for them. */
#define NR_LATE_CONFIGS 2

/* What the kernel is asked for: a whole event, or its share on one PMU of several. */
struct event_part {
	struct stackwell_event spec;
	id_list cpus; /* on which that PMU counts; empty for all */
	u64 late_configs[NR_LATE_CONFIGS];
};

/* What `stat` measures without the kernel's counters. */
enum event_timer {
	TIMER_NONE,
	TIMER_DURATION,
	TIMER_USER,
	TIMER_SYSTEM,
	NR_TIMERS
};

enum field_form {
	FIELD_UNSIGNED,
	FIELD_SIGNED,
	FIELD_HEX,
	FIELD_TEXT, /* no number from here on */
	FIELD_BYTES,
};

/* One that an option names. */
struct event_field {
	char *name;
	char *type; /* of a probe's, as tracefs spells it; or NULL */
	bool is_kept;
	bool is_only_compared;

	/* Set by fields_locate(). */
	enum field_form form;
	u32 offset;
	u32 size;
	bool is_elsewhere; /* there it has only its length, and its distance from @base */
	u32 base;
};

struct event {
	char *name; /* as the user wrote it */
	struct stackwell_event spec; /* period is 0 unless a term (period=, freq=) gave one */
	u64 late_configs[NR_LATE_CONFIGS];
	enum event_timer timer;
	bool is_pinned; /* :D */
	bool is_exclusive; /* :e */
	bool is_per_core; /* percore */
	char *pmu; /* if it was found in sysfs, or NULL */
	VECTOR(struct event) twins; /* the same on the further PMUs that its spelling names */
	char *alias; /* its file among that PMU's events, or NULL */
	char *tracepoint; /* its folder among tracefs's events, or NULL */
	VECTOR(struct event_field) fields;
	char *filter; /* or NULL */
	const char *weight; /* the very name of one of @fields, or NULL */

	/* Set by event_split(). */
	VECTOR(struct event_part) parts;
	bool misses_cores; /* a task that it follows may run where none of the parts counts */
};

struct event_list {
	VECTOR(struct event) list;
	size_t latest; /* the first of those that the last -e added */
	u32 excluded; /* the levels that --all-user and --all-kernel take from each */
};

/* Adds the events of one -e argument. Returns 0 or -1. */
int event_list_parse(struct event_list *events, const char *text);
/* Sets the probes among them, and finds the fields that options have named. Returns 0 or -1. */
int event_list_define(struct event_list *events, const struct target *target);
/* Adds cycles where all cores are alike and their PMU can sample them, else cpu-clock. */
void event_list_add_default(struct event_list *events);
bool event_is_clock(const struct event *event);

/*
 * Gives @event its parts: on a hybrid machine, a hardware, cache or raw event has one for each
 * kind of core among @cpus (none means all); otherwise there is one for each PMU that it names.
 * Warns of cores left out.
 * @follows_tasks: the event will be opened on tasks, not on CPUs.
 */
void event_split(struct event *event, const id_list *cpus, bool follows_tasks);

/* The event for perf_event_open(), disabled and without a period. */
struct perf_event_attr event_attributes(const struct stackwell_event *spec);
/* Returns a descriptor, or -1 with errno set. */
int event_open(struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);
/* Whether it is counted for a whole package or machine, and so cannot follow a task. */
bool event_is_uncore(const struct event *event);
/* Whether this machine can count the event; true too where the caller may not ask. */
bool event_is_supported(const struct stackwell_event *spec);

#endif
