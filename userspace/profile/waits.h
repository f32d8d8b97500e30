/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The lengths of single waits, which a tree adds up and forgets. A sleep and the wait for a CPU
 * that follows it are two samples, and one wait.
 */
#ifndef PROFILE_WAITS_H
#define PROFILE_WAITS_H

#include "profile/row_table.h"

struct wait {
	u64 length;
	u64 start;
	u32 owner;
	u32 node;
	u32 pid;
	u32 tid;
	const char *comm; /* clean; only where the longest are kept */
};

/* Those waits of one owner that are within 1% of each other. */
struct wait_bin {
	u64 key; /* what bins are sorted by: their owner, or its place in a tree */
	u64 longest;
	u64 count;
};

/* The caller sets the members above the first blank line; the others begin as zero. */
struct waits {
	u64 nr_longest; /* to keep, in place of the figures; or 0 */

	VECTOR(struct wait) longest; /* after waits_finish(), the longest first */
	VECTOR(struct wait) latest; /* of each thread, which its next sample may continue */
	struct map latest_of;
	VECTOR(struct wait_bin) bins;
	struct map bin_of;
};

/*
 * Takes a selected sample of @profile, if it is a wait. Its stack ends at @node, and its figures go
 * to @owner, which is any number.
 */
void waits_add(struct waits *waits, struct profile *profile, const struct sample *sample, u32 node,
	       u32 owner);
/* Call this after the last sample, and before all that follow. */
void waits_finish(struct waits *waits);

/* A percentile is the length of a real wait, at most 1% above that of the exact rank. */
void waits_measure_owner(const struct waits *waits, u32 owner, u64 figures[NR_WAIT_FIGURES]);

/* Where owners are the nodes of the profile's tree: folds the recursion in that. */
void waits_fold(struct waits *waits, struct profile *profile);
/*
 * Likewise, and only once. Fills in the figures of the rows of @table, which has its nodes. They
 * are of the waits in a row's Self, or with @of_children in its Children.
 */
void waits_measure_rows(struct waits *waits, const struct tree *tree, struct row_table *table,
			bool of_children);

#endif
