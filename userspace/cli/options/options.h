/* SPDX-License-Identifier: GPL-2.0 */
/* The options that several commands share: their tables for getopt_long(), help and parsers. */
#ifndef CLI_OPTIONS_OPTIONS_H
#define CLI_OPTIONS_OPTIONS_H

#include "events/sampling.h"
#include "profile/selection.h"

#define DEFAULT_RECORDING "stackwell.data"

enum {
	OPTION_DURATION = 0x100,
	OPTION_USER,
	OPTION_MAX_STACK,
	OPTION_CALL_GRAPH,
	OPTION_OFF_CPU,
	OPTION_MIN_WAIT,
	OPTION_TABLE_MEMORY,
	SELECT_SHOW,
	SELECT_COMM,
	SELECT_TIME,
	SELECT_FOCUS,
	SELECT_IGNORE,
	SELECT_KERNEL_ONLY,
	SELECT_USER_ONLY,
	SELECT_FOLD,
	SELECT_NO_FOLD,
	SELECT_EVENT,
	SELECT_PID,
	SELECT_TID,
	SELECT_CPU,
	SELECT_MAX_STACK,
	NAMING_NO_DEMANGLE,
	NAMING_INLINE,
	NAMING_LINES,
	NAMING_DEBUG_DIR,
	NAMING_SYMFS,
	NAMING_VMLINUX,
	NAMING_KALLSYMS,
	VIEW_STDIO,
	VIEW_COLOUR,
	VIEW_CHILDREN,
	VIEW_NO_CHILDREN,
	VIEW_PERCENT_LIMIT,
	FIRST_OWN_OPTION, /* a command numbers its other long options from here */
};

#define TARGET_SHORT_OPTIONS "p:t:aC:G:"
/* clang-format off */
#define TARGET_LONG_OPTIONS \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "tid", required_argument, NULL, 't' }, \
	{ "all-cpus", no_argument, NULL, 'a' }, \
	{ "cpu", required_argument, NULL, 'C' }, \
	{ "cgroup", required_argument, NULL, 'G' }, \
	{ "duration", required_argument, NULL, OPTION_DURATION }, \
	{ "user", required_argument, NULL, OPTION_USER }
/* clang-format on */
extern const char target_help[];

/* Returns 1 if @option was one of the above, 0 if not, or -1. */
int target_parse_option(struct target *target, int option, const char *argument);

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

#define SELECTION_SHORT_OPTIONS "i:"
/* clang-format off */
/* Those whose names no option for sampling has. */
#define FILTER_LONG_OPTIONS \
	{ "input", required_argument, NULL, 'i' }, \
	{ "show", required_argument, NULL, SELECT_SHOW }, \
	{ "comm", required_argument, NULL, SELECT_COMM }, \
	{ "comms", required_argument, NULL, SELECT_COMM }, \
	{ "time", required_argument, NULL, SELECT_TIME }, \
	{ "focus", required_argument, NULL, SELECT_FOCUS }, \
	{ "ignore", required_argument, NULL, SELECT_IGNORE }, \
	{ "kernel-only", no_argument, NULL, SELECT_KERNEL_ONLY }, \
	{ "user-only", no_argument, NULL, SELECT_USER_ONLY }, \
	{ "fold-recursion", no_argument, NULL, SELECT_FOLD }, \
	{ "no-fold-recursion", no_argument, NULL, SELECT_NO_FOLD }, \
	{ "no-demangle", no_argument, NULL, NAMING_NO_DEMANGLE }, \
	{ "inline", no_argument, NULL, NAMING_INLINE }, \
	{ "lines", no_argument, NULL, NAMING_LINES }, \
	{ "debug-dir", required_argument, NULL, NAMING_DEBUG_DIR }, \
	{ "symfs", required_argument, NULL, NAMING_SYMFS }, \
	{ "vmlinux", required_argument, NULL, NAMING_VMLINUX }, \
	{ "kallsyms", required_argument, NULL, NAMING_KALLSYMS }
#define SELECTION_LONG_OPTIONS \
	FILTER_LONG_OPTIONS, \
	{ "event", required_argument, NULL, SELECT_EVENT }, \
	{ "pid", required_argument, NULL, SELECT_PID }, \
	{ "tid", required_argument, NULL, SELECT_TID }, \
	{ "cpu", required_argument, NULL, SELECT_CPU }, \
	{ "max-stack", required_argument, NULL, SELECT_MAX_STACK }
/* clang-format on */
/* Describes all of the above but -i. */
extern const char selection_help[];
#define INPUT_HELP                                                     \
	"  -i, --input FILE         the recording (" DEFAULT_RECORDING \
	"); repeat to merge several\n"

/* Takes one of the above, or the '?' of an error that has been reported. Returns 0 or -1. */
int selection_parse_option(struct selection *selection, int option, const char *argument);
/* Refuses words left on @command's line, and what does not go together. Returns 0 or -1. */
int selection_finish(struct selection *selection, const char *command, char **rest);

#define SORT_HELP \
	"  -s, --sort KEY[,KEY]     what makes a row: comm, pid, tid, cpu, dso, symbol, srcline\n"

#endif
