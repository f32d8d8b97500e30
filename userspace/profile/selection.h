/* SPDX-License-Identifier: GPL-2.0 */
/* What a view shows: which recordings, which samples, and how to name frames. */
#ifndef PROFILE_SELECTION_H
#define PROFILE_SELECTION_H

#include <regex.h>

#include "base/text.h"
#include "profile/time_range.h"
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

enum frame_choice {
	FRAMES_DEFAULT, /* the program's */
	FRAMES_ALL,
	FRAMES_PROGRAM, /* without an interpreter's own */
	FRAMES_NATIVE,
};

struct id_range {
	u32 first;
	u32 last;
};

/* An empty one allows all. */
typedef VECTOR(struct id_range) id_ranges;

typedef VECTOR(regex_t *) regex_list;
typedef VECTOR(char *) name_list;

#define DEFAULT_RECORDING "stackwell.data"
#define UNKNOWN_CGROUP "[unknown]"

#define MATCHES_FOCUS 1
#define MATCHES_IGNORE 2

/* All zeros is the default. */
struct selection {
	VECTOR(const char *) inputs; /* files and folders */
	bool has_pattern; /* -i had several words, so some may be no recordings */
	enum show show;
	const char *event;
	name_list comms, cgroups;
	name_list dsos, symbols; /* these two choose the rows of a table, and no samples */
	id_ranges pids, tids, cpus;
	time_ranges times;
	u64 time_quantum; /* or 0 */
	regex_list focus, ignore;
	u64 max_stack; /* or 0 */
	u64 min_wait_ns;
	bool no_wakers;
	bool shows_cgroups, shows_times;
	VECTOR(char *) traits; /* --sort's field:NAME, state and caller */
	bool kernel_only;
	bool user_only;
	bool without_idle;
	bool has_full_paths; /* of source files */
	enum folding folding;
	enum frame_choice frames;
	struct resolver_options resolver;
};

extern const char *const show_names[SHOW_LOCK + 1];

static inline bool selection_folds(const struct selection *selection, bool by_default)
{
	return selection->folding == FOLD_DEFAULT ? by_default : selection->folding == FOLD_ON;
}

/* A thread of another pid namespace may have the number 0 too. */
static inline bool thread_is_idle(const struct thread *thread)
{
	return !thread->tid && starts_with(thread->comm, "swapper");
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread);
bool id_ranges_allow(const id_ranges *ids, u32 id);
bool selection_has_row(const struct selection *selection, const char *dso, const char *function);
/* The MATCHES_ bits of a function's name. */
u8 selection_match(const struct selection *selection, const char *name);

#endif
