/* SPDX-License-Identifier: GPL-2.0 */
/* The frames at the root of a stack, which say whose it is. */
#ifndef PROFILE_GROUPS_H
#define PROFILE_GROUPS_H

#include "profile/intervals.h"
#include "profile/tree.h"

/* What tells groups apart. */
#define GROUP_COMM (1U << 0)
#define GROUP_PID (1U << 1)
#define GROUP_TID (1U << 2)
#define GROUP_CPU (1U << 3)
#define GROUP_THREAD (1U << 4) /* its runtime's name for it, or else its comm */
#define GROUP_TRAITS (1U << 8) /* those of the selection */
#define GROUP_CGROUP (1U << 10)
#define GROUP_TIME (1U << 11)

struct groups {
	unsigned int keys;
	/*
	 * For the views that have no table: in place of one frame, a frame for each of these keys,
	 * which is named in full.
	 */
	const unsigned int *levels;
	size_t nr_levels;
	struct intervals intervals; /* for GROUP_TIME, to be set before the first sample */

	/* These hold for one epoch. */
	struct map nodes;
	struct intern_set traits;
	struct buffer scratch;
};

/* The node of @tree under which the stack of @sample belongs, in that @interval. */
u32 groups_place(struct groups *groups, struct stream *stream, struct tree *tree,
		 const struct sample *sample, u64 interval);
void groups_forget_nodes(struct groups *groups);
/* Adds "nginx, pid 12", for a group that @keys tell apart. */
void group_add_label(struct buffer *text, const struct view_frame *group, unsigned int keys);
/* Adds " (NAME)", if the threads of @group have a full name. */
void group_add_full_name(struct buffer *text, const struct view_frame *group);

/* The keys that a group's name leaves to group_add_label(). */
static inline unsigned int groups_unnamed_keys(const struct groups *groups)
{
	return groups->nr_levels ? 0 : groups->keys;
}

#endif
