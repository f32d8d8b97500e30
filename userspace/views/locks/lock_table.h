/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for locks, added up by caller, by thread or by lock. */
#ifndef VIEWS_LOCKS_LOCK_TABLE_H
#define VIEWS_LOCKS_LOCK_TABLE_H

#include "profile/profile.h"

enum lock_grouping {
	LOCKS_BY_CALLER,
	LOCKS_BY_THREAD,
	LOCKS_BY_LOCK,
};

enum lock_column {
	LOCK_CONTENDED,
	LOCK_ACQUIRED,
	LOCK_TOTAL,
	LOCK_AVERAGE,
	LOCK_MAX,
	LOCK_NUMBER_COLUMNS,
	LOCK_TYPE = LOCK_NUMBER_COLUMNS,
	LOCK_CALLER,
	LOCK_COLUMNS
};

struct lock_stack {
	u32 node; /* in the profile's tree */
	u64 count;
	u64 total_ns;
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
	u32 first_seen; /* settles ties */
	VECTOR(struct lock_stack) stacks; /* the longest waiting first */
};

/* The caller sets the members above the first blank line; the others begin as zero. */
struct lock_table {
	enum lock_grouping grouping;
	enum lock_column sort_key;
	bool with_idle;
	bool with_stacks;

	VECTOR(struct lock_row) rows;
	u64 nr_idle; /* left out */
	u64 idle_ns;
	u64 nr_unfinished;
};

/* Reads all of @profile, and sorts the rows. Returns 0 or -1. */
int lock_table_load(struct lock_table *table, struct profile *profile);
void lock_table_free(struct lock_table *table);

#endif
