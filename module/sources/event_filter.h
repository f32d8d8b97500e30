/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A kernel counter cannot be given a filter. So the reader sets one on a perf event of its own,
 * which never runs, and the module keeps that open and asks its filter.
 */
#ifndef STACKWELL_EVENT_FILTER_H
#define STACKWELL_EVENT_FILTER_H

#include <linux/types.h>

/* All zeros lets everything pass. */
struct borrowed_filter {
	struct file *owner;
	struct event_filter *filter; /* is set once, and freed with its owner */
};

/* @fd has to be an event of @tracepoint that has a filter. */
int sw_event_filter_borrow(struct borrowed_filter *borrowed, u32 fd, u64 tracepoint);
void sw_event_filter_return(struct borrowed_filter *borrowed);
/* For the overflow handler of that tracepoint, where perf itself would ask. */
bool sw_event_filter_passes(const struct borrowed_filter *borrowed, void *data);

#endif
