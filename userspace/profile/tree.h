/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Stacks with their common roots shared. Node 0 is the root and has no frame, and a node's
 * number is higher than its parent's.
 */
#ifndef PROFILE_TREE_H
#define PROFILE_TREE_H

#include "base/map.h"
#include "profile/frames.h"

struct tree_node {
	u32 parent;
	u32 frame;
	u32 first_child; /* or 0 */
	u32 next_sibling; /* or 0 */
	u32 stack : 31; /* the index of the one that ends here plus one, or 0 */
	u32 branches : 1; /* its children are in tree.children */
};

struct tally {
	u64 count; /* samples */
	u64 weight; /* their periods, or nanoseconds */
	double variance; /* of the weight, from run to run: the sum of the squares of its parts */
	/* In a comparison, the same of the earlier profile: */
	u64 baseline;
	double baseline_variance;
};

/* The samples that end at one node. */
struct stack {
	u32 node;
	struct tally tally;
};

struct tree {
	VECTOR(struct tree_node) nodes;
	VECTOR(struct stack) stacks;
	struct map children; /* of the nodes that have several: most have one, and need no entry */
	struct tally total;
};

void tree_init(struct tree *tree);
void tree_free(struct tree *tree);

/* Finds the node, or adds it. */
u32 tree_child(struct tree *tree, u32 parent, u32 frame);
void tree_add(struct tree *tree, u32 node, const struct tally *tally);
/* Turns the weights so far into the baseline. */
void tree_make_baseline(struct tree *tree);
/* What ends at @node, or NULL. */
const struct tally *tree_self(const struct tree *tree, u32 node);
/* Adds @count stacks, whose nodes are those of @from, to @tree. */
void tree_copy_stacks(struct tree *tree, const struct tree *from, const struct stack *stacks,
		      size_t count);
/* Puts the children of each node in the order of their labels. */
void tree_sort(struct tree *tree, const struct frame_table *frames);

/* A walk that enters each node but the root before its children, and leaves it after them. */
struct tree_walk {
	u32 node;
	u32 depth; /* 1 for the root's children */
	bool leaving;
};

/* Begin with all zeros. Returns false at the end. */
static inline bool tree_step(const struct tree *tree, struct tree_walk *walk)
{
	const struct tree_node *node = &tree->nodes.items[walk->node];

	if (!walk->leaving && node->first_child)
		*walk = (struct tree_walk){ node->first_child, walk->depth + 1, false };
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling)
		*walk = (struct tree_walk){ node->next_sibling, walk->depth, false };
	else
		*walk = (struct tree_walk){ node->parent, walk->depth - 1, true };
	return walk->node;
}

static inline u64 tally_value(const struct tally *tally, bool of_counts)
{
	return of_counts ? tally->count : tally->weight;
}

static inline struct tally tally_of_sample(u64 weight)
{
	return (struct tally){ 1, weight, .variance = (double)weight * (double)weight };
}

static inline void tally_add(struct tally *sum, const struct tally *more)
{
	sum->count += more->count;
	sum->weight += more->weight;
	sum->variance += more->variance;
	sum->baseline += more->baseline;
	sum->baseline_variance += more->baseline_variance;
}

#endif
