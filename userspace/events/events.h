/* SPDX-License-Identifier: GPL-2.0 */
/* Events in perf's spelling. */
#ifndef EVENTS_EVENTS_H
#define EVENTS_EVENTS_H

#include <linux/perf_event.h>
#include <linux/stackwell.h>

#include "events/target.h"

/* What the kernel is asked for: a whole event, or its share on one kind of core. */
struct event_part {
	struct stackwell_event spec;
	id_list cpus; /* of that kind; empty for a whole event */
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
	char *pmu; /* if it was found in sysfs, or NULL */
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
 * kind of core among @cpus (none means all); otherwise there is one. Warns of cores left out.
 * @follows_tasks: the event will be opened on tasks, not on CPUs.
 */
void event_split(struct event *event, const id_list *cpus, bool follows_tasks);

/* The event for perf_event_open(), disabled and without a period. */
struct perf_event_attr event_attributes(const struct stackwell_event *spec);
/* Returns a descriptor, or -1 with errno set. */
int event_open(struct perf_event_attr *attr, int pid, int cpu, unsigned long flags);
/* Whether this machine can count the event; true too where the caller may not ask. */
bool event_is_supported(const struct stackwell_event *spec);

#endif
