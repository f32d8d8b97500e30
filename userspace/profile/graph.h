/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Call graphs: the callers or the callees of a set of nodes, merged by frame. They are worked out
 * a level at a time, so only what is shown costs anything.
 */
#ifndef PROFILE_GRAPH_H
#define PROFILE_GRAPH_H

#include "profile/row_table.h"

/* One of the nodes that a branch stands for, with its part of the value. */
struct graph_tip {
	u32 node;
	u32 shape;
	u64 value;
};

struct branch {
	u32 frame;
	u64 value;
	size_t first; /* of its tips */
	size_t count;
};

/* Branches, the heaviest first. All zeros is an empty one. */
struct level {
	VECTOR(struct branch) branches;
	VECTOR(struct graph_tip) tips;
};

struct graph {
	const struct tree *tree;
	struct frame_table *frames;
	bool of_counts; /* values are numbers of samples, not weights */
	u64 *totals; /* the value at and under each node */
};

void graph_init(struct graph *graph, const struct tree *tree, struct frame_table *frames,
		bool of_counts);
void graph_deinit(struct graph *graph);
void level_free(struct level *level);

/* Each of these fills an empty @level. */
void graph_roots(const struct graph *graph, bool with_groups, struct level *level);
void graph_leaves(const struct graph *graph, struct level *level);
/* Where @row begins in each stack, with all that it calls; or only where it is the leaf. */
void graph_row(const struct graph *graph, const struct row_table *table, const struct row *row,
	       bool self_only, struct level *level);
void graph_expand(const struct graph *graph, const struct level *from, const struct branch *branch,
		  bool to_callers, struct level *level);

#endif
