/* SPDX-License-Identifier: GPL-2.0 */
/* What a command is to sample, and how. */
#ifndef EVENTS_SAMPLING_H
#define EVENTS_SAMPLING_H

#include "events/events.h"
#include "events/target.h"

#define MAX_FREQUENCY 100000

struct sampled_event {
	struct stackwell_event spec;
	u32 event; /* the index in the list of events, under which its samples are recorded */
};

/* All zeros is the default. */
struct sampling_options {
	struct target target;
	struct event_list events;
	VECTOR(struct sampled_event) sampled; /* all their parts, as the module is to number them */
	u64 frequency;
	u64 period;
	u64 ring_size;
	u64 table_memory;
	u64 min_wait_ns;
	u32 max_stack;
	bool has_max_stack;
	bool no_runtimes;
	u32 flags; /* of struct stackwell_config */
	const char *kallsyms;
	const char *vmlinux;
	bool quiet;
	bool verbose;
};

/* The most samples a second that the kernel allows. */
u64 highest_frequency(void);
/* Takes the rest of the command line, checks the whole, and fills in defaults. 0 or -1. */
int sampling_options_finish(struct sampling_options *options, char **rest);

#endif
