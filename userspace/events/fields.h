/* SPDX-License-Identifier: GPL-2.0 */
/* The fields of tracepoints and probes: --keep-fields, --filter and --weight. */
#ifndef EVENTS_FIELDS_H
#define EVENTS_FIELDS_H

#include "base/cursor.h"
#include "events/events.h"

#define MAX_FIELD_TEXT 255

/* These three apply to the events of the latest -e, and return 0 or -1. */
int fields_keep(struct event_list *events, const char *names);
int fields_filter(struct event_list *events, const char *expression);
int fields_weigh(struct event_list *events, const char *name);

/* Whether a filter may name it in any event. */
bool field_is_of_every_event(const char *name);
/* Finds the fields in the event's tracepoint, and asks for the data that holds them. 0 or -1. */
int fields_locate(struct event *event, const char *tracefs);
/* Gives the perf event @fd the filter of @event. Returns 0 or -1. */
int fields_set_filter(const struct event *event, int fd);

/* Adds "NAME=VALUE" and a NUL for each field that is kept of one hit's @data. */
void fields_print(const struct event *event, struct cursor data, struct buffer *text);
/* What the hit weighs: 1 without --weight, and 0 for a negative field. */
u64 fields_weight(const struct event *event, struct cursor data);

#endif
