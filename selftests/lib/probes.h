/* SPDX-License-Identifier: GPL-2.0 */
/* Probes to sample on, and what only a tracepoint's event can have. */
#ifndef SELFTESTS_PROBES_H
#define SELFTESTS_PROBES_H

#include "lib/events.h"

#define NR_PROBES 5

/* Kernel and user ones, with those of returns, that the torture's storms hit. */
void probes_define(struct stackwell_event events[NR_PROBES]);
/* No sampler may have them. */
void probes_remove(void);

/* The caller closes event->filter_fd once it has added the event. */
void event_set_filter(struct stackwell_event *event, const char *filter);
/* May give a tracepoint's event data, a filter, and an event on each thread. */
void event_vary(struct stackwell_event *event, enum stackwell_scope scope, u64 *seed);

#endif
