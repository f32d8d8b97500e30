/* SPDX-License-Identifier: GPL-2.0 */
/* The events that have names: the kernel's generic ones, and the tracepoints. */
#ifndef EVENTS_EVENT_NAMES_H
#define EVENTS_EVENT_NAMES_H

#include "events/events.h"

struct generic_event {
	u32 type;
	u64 config;
	const char *name;
	const char *alias; /* or NULL */
};

/* Ends with one that has no name. */
extern const struct generic_event generic_events[];

/* By enum event_timer. The first is NULL. */
extern const char *const timer_names[NR_TIMERS];

/* Sets the type and config of a hardware, software, cache or rNNN event, if @name is one. */
bool event_find_generic(const char *name, struct stackwell_event *spec);
/* The cache events in turn, from 0: returns a name to be freed, or NULL after the last. */
char *cache_event_at(unsigned int index, struct stackwell_event *spec);

/* Where tracefs is, or NULL with the reason in *@problem. */
const char *tracefs_path(const char **problem);
/* "system:name" for the id file of a tracepoint; to be freed. */
char *tracepoint_name(const char *tracefs, const char *id_file);

#endif
