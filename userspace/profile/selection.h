/* SPDX-License-Identifier: GPL-2.0 */
/* What a view shows: which recordings, which samples, and how to name frames. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include <regex.h>

#include "symbols/debug/resolver.h"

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
