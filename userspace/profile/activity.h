/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each stack has in each interval of time. Intervals are made longer as samples come, so that
 * its size does not follow their number, and nothing is rounded or left out.
 */
#ifndef PROFILE_ACTIVITY_H
#define PROFILE_ACTIVITY_H

#include "profile/intervals.h"
#include "profile/profile.h"

/* No stack ends at the root. Its cells have the samples of the idle task a second time. */
#define IDLE_NODE 0

/* The key comes first, for sort_by_address(). */
struct activity_cell {
	u64 key; /* a node, above the low bits of an interval's number */
	u64 weight;
	u64 count; /* a wait counts where it begins */
};

/* All zeros is an empty one. */
struct activity {
	struct intervals intervals;
	u64 first, last; /* the numbers of intervals */
	VECTOR(struct activity_cell) cells; /* once it is loaded, by node and then by time */
	VECTOR(u32)
	latest; /* for each of the tree's stacks, a guess at the index of its last cell */
};

/* profile_load(), keeping the times. Returns 0 or -1. */
int activity_load(struct activity *activity, struct profile *profile);
/* Points *@cells to those of the stack that ends at @node, and returns how many they are. */
size_t activity_cells(const struct activity *activity, u32 node,
		      const struct activity_cell **cells);
/* Counted from the first. */
u32 activity_interval(const struct activity *activity, const struct activity_cell *cell);

#endif
