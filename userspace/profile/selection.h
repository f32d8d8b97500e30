/* SPDX-License-Identifier: GPL-2.0 */
/* The options that all views share: which recordings, which samples, and how to name frames. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include <regex.h>

#include "symbols/debug/resolver.h"

#define DEFAULT_RECORDING "stackwell.data"

enum show {
	SHOW_DEFAULT, /* what the first recording was made for */
	SHOW_CPU,
	SHOW_OFF_CPU,
	SHOW_WALL,
	SHOW_LOCK,
};

enum folding {
	FOLD_DEFAULT,
	FOLD_ON,
	FOLD_OFF,
};

struct id_range {
	u32 first;
	u32 last;
};

/* An empty one allows all. */
struct id_ranges {
	VECTOR(struct id_range) ranges;
};

struct time_bound {
	enum {
		TIME_OPEN,
		TIME_ABSOLUTE,
		TIME_FROM_START,
		TIME_FRACTION
	} type;
	u64 ns;
	double fraction; /* of the recording's length */
};

struct time_range {
	struct time_bound start;
	struct time_bound end; /* inclusive, unless it is a fraction below 1 */
};

struct pattern_list {
	VECTOR(regex_t *) list;
};

/* All zeros is the default. */
struct selection {
	VECTOR(const char *) inputs;
	enum show show;
	const char *event;
	VECTOR(char *) comms;
	struct id_ranges pids, tids, cpus;
	VECTOR(struct time_range) times;
	struct pattern_list focus, ignore;
	u32 max_stack; /* or 0 */
	bool kernel_only;
	bool user_only;
	enum folding folding;
	struct resolver_options resolver;
};

enum {
	SELECT_SHOW = 0x180,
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
};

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
	RESOLVER_LONG_OPTIONS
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

/* Returns 1 if @option was one of the above, 0 if not, or -1. */
int selection_parse_option(struct selection *selection, int option, const char *argument);
/* The same for an option that nothing else knows, which includes '?'. Returns 0 or -1. */
int selection_take_option(struct selection *selection, int option, const char *argument);
/* Refuses words left on @command's line, and what does not go together. Returns 0 or -1. */
int selection_finish(struct selection *selection, const char *command, char **rest);
void selection_free(struct selection *selection);

static inline bool selection_folds(const struct selection *selection, bool by_default)
{
	return selection->folding == FOLD_DEFAULT ? by_default : selection->folding == FOLD_ON;
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread);
bool id_ranges_allow(const struct id_ranges *ids, u32 id);
bool pattern_list_matches(const struct pattern_list *patterns, const char *name);
const char *show_name(enum show show);

#endif
