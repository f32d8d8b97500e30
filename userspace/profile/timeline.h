/* SPDX-License-Identifier: GPL-2.0 */
/* Every sample with its time, for the views that have a time axis. */
#ifndef PROFILE_TIMELINE_H
#define PROFILE_TIMELINE_H

#include "profile/profile.h"

struct moment {
	u64 time; /* since 1970, which recordings from different machines have in common */
	u64 weight;
	u32 node;
	bool is_wait;
};

/* All zeros is an empty one. */
struct timeline {
	VECTOR(struct moment) moments;
	u64 start;
};

/* profile_load(), keeping each sample. Returns 0 or -1. */
int timeline_load(struct timeline *timeline, struct profile *profile);
/* Folds the recursion in the profile's tree. */
void timeline_fold(struct timeline *timeline, struct profile *profile);
/*
 * Sorts the samples by group and then by time. Groups are numbered as the root's children come.
 * Returns, for the caller to free, where each group's samples end.
 */
size_t *timeline_sort(struct timeline *timeline, const struct tree *tree);

#endif
