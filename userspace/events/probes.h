/* SPDX-License-Identifier: GPL-2.0 */
/* kprobe:, kretprobe:, uprobe:, uretprobe: and usdt: events, which become tracepoints. */
#ifndef EVENTS_PROBES_H
#define EVENTS_PROBES_H

#include "events/events.h"
#include "events/target.h"

/* Whether @text begins as a probe's name does. */
bool is_probe(const char *text);
/* Gives @event its tracepoint, with the fields that it names. Returns 0 or -1. */
int probe_define(struct event *event, const struct target *target);

#endif
