/* SPDX-License-Identifier: GPL-2.0 */
/* Events in perf's spelling. */
#ifndef CAPTURE_EVENTS_H
#define CAPTURE_EVENTS_H

#include <linux/stackwell.h>

#include "base/alloc.h"

struct event {
	char *name; /* as the user wrote it */
	struct stackwell_event spec; /* period is 0 unless a term (period=, freq=) gave one */
};

struct event_list {
	VECTOR(struct event) list;
};

/* Adds the events of one -e argument. Returns 0 or -1. */
int event_list_parse(struct event_list *events, const char *text);
/* Adds cycles where a PMU can sample them, else cpu-clock. */
void event_list_add_default(struct event_list *events);
void event_list_free(struct event_list *events);
bool event_is_clock(const struct event *event);

#endif
