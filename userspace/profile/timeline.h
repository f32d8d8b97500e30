/* SPDX-License-Identifier: GPL-2.0 */
/* Every sample with its time, for the views that have a time axis. */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include "profile/profile.h"

/* The time comes first, for sort_by_address(). */
struct moment {
	u64 time; /* since 1970, which recordings from different machines have in common */
	u64 weight;
	u32 node;
	bool is_wait;
};

typedef VECTOR(struct moment) moment_list;

/* All zeros is an empty one. */
struct timeline {
	moment_list moments;
	u64 start;
};

/* profile_load(), keeping each sample. Returns 0 or -1. */
int timeline_load(struct timeline *timeline, struct profile *profile);
/* Folds the recursion in the profile's tree. */
void timeline_fold(struct timeline *timeline, struct profile *profile);
/*
 * Moves the samples into a list for each of the root's children, in the order that those come.
 * Each list is sorted by time. The caller frees them, and their array.
 */
moment_list *timeline_split(struct timeline *timeline, const struct tree *tree);

#endif
