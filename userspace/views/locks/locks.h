/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for locks, added up by caller, thread, lock or cgroup. */
#ifndef VIEWS_LOCKS_LOCKS_H
#define VIEWS_LOCKS_LOCKS_H

#include "profile/waits.h"
#include "views/output.h"

/* What a wait is called. The strings are the frame table's, so equal ones are the same pointer. */
struct lock_site {
	const char *type;
	const char *caller; /* who wanted the lock: "symbol+0x1c" */
	bool is_idle; /* it waits for something to happen, not for a lock */
};

struct lock_site lock_site_of(struct epoch_frames *epoch, const struct sample *sample);
/*
 * Sets @site if @node, the first frame outside the threading library, is where a JVM parks a thread
 * of the program's. Its caller is NULL if the stack ends too soon, and its type not yet the
 * table's.
 */
bool java_site_of(struct epoch_frames *epoch, u32 node, struct lock_site *site);
/* The function that holds the location @number, whatever native code was inlined into it. */
struct display_frame lock_function_at(struct epoch_frames *epoch, u32 number);
bool lock_is_in_file(const struct epoch_frames *epoch, u32 location, const char *pattern);
/* The symbol of a global lock, or NULL. */
const char *lock_symbol_of(struct epoch_frames *epoch, const struct sample *sample);

/* "symbol+0x1c", as the frame table's string. */
const char *lock_name_with_offset(struct epoch_frames *epoch, const struct display_frame *frame);
/* The function that released the lock to @wait, or a marker's name that says why there is none. */
const char *lock_holder_of(struct epoch_frames *epoch, const struct sample *wait);

/* A wait that a thread has ended. */
struct lock_release {
	u64 start;
	u64 end;
	u64 blame; /* the time that all threads waited for the lock since its previous release */
	u32 lock;
	u32 row;
	u32 node;
};

/* Sets each one's blame, and changes their order. */
void lock_releases_blame(struct lock_release *releases, size_t count);

enum lock_grouping {
	LOCKS_BY_CALLER,
	LOCKS_BY_THREAD,
	LOCKS_BY_LOCK,
	LOCKS_BY_CGROUP,
};

enum lock_column {
	LOCK_CONTENDED,
	LOCK_ACQUIRED,
	LOCK_TOTAL,
	LOCK_AVERAGE,
	LOCK_MEDIAN,
	LOCK_P99,
	LOCK_MAX,
	LOCK_NUMBER_COLUMNS,
	LOCK_TYPE = LOCK_NUMBER_COLUMNS,
	LOCK_CALLER,
	LOCK_SYMBOL, /* no sort key from here on */
	LOCK_ADDRESS,
	LOCK_TID,
	LOCK_COMM,
	LOCK_THREAD,
	LOCK_CGROUP,
};

/* A string is "(several)" where the row's waits differ in it. */
struct lock_row {
	u64 numbers[LOCK_NUMBER_COLUMNS];
	bool knows_acquired; /* which a futex wait does not tell */
	const char *type;
	const char *caller;
	const char *symbol; /* of the lock; may be NULL */
	u64 address;
	bool has_several_locks;
	u32 tid;
	const char *comm;
	const char *thread; /* its full name, or NULL */
	const char *cgroup; /* in a table by cgroup */
	u32 first_seen; /* settles ties */
	VECTOR(struct stack) stacks; /* in the profile's tree, the longest waiting first */
};

/* The caller sets the members above the first blank line; the others begin as zero. */
struct lock_table {
	enum lock_grouping grouping;
	enum lock_column sort_key;
	bool of_holders; /* callers, threads and stacks are those that released the locks */
	bool with_idle;
	bool with_stacks;
	bool with_all_fields; /* for programs, those too that release 0.1.0 lacked */
	const char *separator; /* for programs; NULL for people */
	u64 max_rows; /* to write, or 0 */
	u64 max_stacks; /* to write under each row, or 0 */
	struct waits waits; /* with its nr_longest */

	VECTOR(struct lock_row) rows;
	u64 nr_idle; /* left out */
	u64 idle_ns;
	u64 nr_unfinished;
	bool has_thread_names;
};

/* Reads all of @profile, and sorts the rows. Returns 0 or -1. */
int lock_table_load(struct lock_table *table, struct profile *profile);
void lock_report_write(const struct lock_table *table, struct profile *profile,
		       struct output *output);

#endif
