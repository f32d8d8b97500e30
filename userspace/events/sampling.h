/* SPDX-License-Identifier: GPL-2.0 */
/* The TARGET and SAMPLING options of every command that samples. */
#ifndef EVENTS_SAMPLING_H
#define EVENTS_SAMPLING_H

#include "events/events.h"
#include "events/target.h"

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
	u32 flags; /* of struct stackwell_config */
	const char *kallsyms;
	const char *vmlinux;
	bool quiet;
	bool verbose;
};

/* A command's own long options begin at 0x200. */
enum {
	OPTION_MAX_STACK = 0x140,
	OPTION_CALL_GRAPH,
	OPTION_OFF_CPU,
	OPTION_MIN_WAIT,
	OPTION_TABLE_MEMORY,
};

#define SAMPLING_SHORT_OPTIONS TARGET_SHORT_OPTIONS "e:F:c:m:"
/* clang-format off */
#define SAMPLING_LONG_OPTIONS \
	TARGET_LONG_OPTIONS, \
	{ "event", required_argument, NULL, 'e' }, \
	{ "freq", required_argument, NULL, 'F' }, \
	{ "count", required_argument, NULL, 'c' }, \
	{ "mmap-pages", required_argument, NULL, 'm' }, \
	{ "max-stack", required_argument, NULL, OPTION_MAX_STACK }, \
	{ "call-graph", required_argument, NULL, OPTION_CALL_GRAPH }, \
	{ "table-memory", required_argument, NULL, OPTION_TABLE_MEMORY }, \
	{ "off-cpu", no_argument, NULL, OPTION_OFF_CPU }, \
	{ "min-wait", required_argument, NULL, OPTION_MIN_WAIT }
/* clang-format on */
/* Describes the SAMPLING options; target_help has the others. */
extern const char sampling_help[];

/* Returns 1 if @option was one of the above, 0 if not, or -1. */
int sampling_parse_option(struct sampling_options *options, int option, const char *argument);
/* Takes the rest of the command line, checks the whole, and fills in defaults. 0 or -1. */
int sampling_options_finish(struct sampling_options *options, char **rest);
void sampling_options_free(struct sampling_options *options);

#endif
