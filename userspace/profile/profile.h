/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The stack tree that every view is made from. Each stack begins with a group frame, which says
 * whose it is. Then come the user part and the kernel part, each after the mark of its cut if it
 * has one, and the thread's state where it waited. Last come the two parts of its waker.
 */
#ifndef PROFILE_PROFILE_H
#define PROFILE_PROFILE_H

#include "profile/groups.h"

/* Where a node of the epoch went in the tree, when it was put under @base. */
struct placement {
	u32 base;
	u32 node;
};

/* It must not move once it is initialized. */
struct profile {
	struct frame_table frames;
	struct tree tree;
	struct stream stream;
	struct groups groups;
	/* For the caller to set, if it shows only groups: each then stands for its own stacks. */
	bool leaves_out_stacks;

	/* These hold for one epoch. */
	VECTOR(struct placement) placements; /* of each node, under the first base that it met */
	struct map other_placements;
	struct map limited_stacks;
	frame_list pending;
	VECTOR(u32) leaves;
};

/* Returns 0 or -1. A profile lasts until the program ends. */
int profile_init(struct profile *profile, const struct selection *selection,
		 enum frame_detail detail, unsigned int grouping);
/* Forgets the samples so far. */
void profile_clear(struct profile *profile);
/* Does that too, and goes back from the end of the inputs to their start. */
void profile_rewind(struct profile *profile);

/* Adds all selected samples to the tree. Returns 0 or -1. */
int profile_load(struct profile *profile);

/*
 * For a view that needs each sample. profile_next() is stream_next(): it leaves a batch's samples
 * in profile->stream.samples, and the batch's tables in profile->stream.epoch.batch. Then
 * profile_add() adds one of them to the tree, and returns the node where its stack ends;
 * profile_add_batch() does that for all.
 */
int profile_next(struct profile *profile);
u32 profile_add(struct profile *profile, const struct sample *sample);
const u32 *profile_add_batch(struct profile *profile);

/* Call this after replacing the tree with another. */
void profile_forget_nodes(struct profile *profile);

#endif
