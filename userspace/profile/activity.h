/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What each stack has in each interval of time. Intervals are made longer as samples come, so that
 * its size does not follow their number, and nothing is rounded or left out.
 */
#ifndef PROFILE_ACTIVITY_H
#define PROFILE_ACTIVITY_H

#include "profile/intervals.h"
#include "profile/profile.h"

/* The rows of the totals. */
#define TOTAL_BUSY 0
#define TOTAL_IDLE 1

/* The key comes first, for sort_by_address(). */
struct activity_cell {
	u64 key; /* a row, above the low bits of an interval's number */
	u64 weight;
	u64 count; /* a wait counts where it begins */
};

struct activity_grid {
	struct intervals intervals;
	u64 first, last; /* the numbers of intervals */
	VECTOR(struct activity_cell) cells; /* once it is loaded, by row and then by time */
	VECTOR(u32) latest; /* guesses at the index of each row's last cell */
};

/* All zeros is an empty one. */
struct activity {
	struct activity_grid totals;
	/* A row is the node where a stack ends. An interval is one or several of the totals'. */
	struct activity_grid stacks;
};

/* profile_load(), keeping the times. Returns 0 or -1. */
int activity_load(struct activity *activity, struct profile *profile);
/* Points *@cells to those of @row, and returns how many they are. */
size_t activity_cells(const struct activity_grid *grid, u32 row,
		      const struct activity_cell **cells);
/* Counted from the first. */
u32 activity_interval(const struct activity_grid *grid, const struct activity_cell *cell);

#endif
