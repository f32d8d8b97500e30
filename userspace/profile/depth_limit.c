// SPDX-License-Identifier: GPL-2.0
#include "profile/depth_limit.h"

#include "profile/epoch_frames.h"

/* What is known of a node of the old tree. */
struct place {
	u32 depth; /* 1 for a group */
	u32 copy; /* of the node, or of the last of its callers that is near enough to the root */
	u32 mark; /* the nearest node that has one, from this up to that caller; or 0 */
};

struct cutter {
	const struct tree_node *nodes;
	struct place *places;
	struct tree result;
	frame_list pending; /* from the leaf */
	u32 near_root; /* the depth up to which all is kept */
	u32 room; /* for frames beyond that */
	u32 gap; /* the frame that stands for those left out */
};

static void find_places(struct cutter *cutter, size_t count, const struct frame_table *frames)
{
	for (size_t node = 1; node < count; node++) {
		const struct tree_node *from = &cutter->nodes[node];
		struct place place = cutter->places[from->parent];
		u8 kind = frames_get(frames, from->frame)->kind;

		if (++place.depth <= cutter->near_root)
			place.copy = tree_child(&cutter->result, place.copy, from->frame);
		else if (kind == FRAME_CUT || kind == FRAME_STATE)
			place.mark = node;
		cutter->places[node] = place;
	}
}

/* Adds a gap, and then the different marks from @node on, with a gap after them. */
static void add_middle(struct cutter *cutter, u32 node, u32 max_marks)
{
	frame_list *pending = &cutter->pending;
	size_t first = pending->count + 1;

	*vector_push(pending) = cutter->gap;
	for (node = cutter->places[node].mark; node && pending->count < first + max_marks;
	     node = cutter->places[cutter->nodes[node].parent].mark) {
		size_t i = first;

		while (i < pending->count && pending->items[i] != cutter->nodes[node].frame)
			i++;
		if (i == pending->count)
			*vector_push(pending) = cutter->nodes[node].frame;
	}
	if (pending->count > first)
		*vector_push(pending) = cutter->gap;
}

/* Returns where the stack that ends at @node ends in the result. */
static u32 copy_stack(struct cutter *cutter, u32 node)
{
	const struct place *leaf = &cutter->places[node];
	u32 beyond = MAX(leaf->depth, cutter->near_root) - cutter->near_root, kept = beyond;
	u32 max_marks = cutter->room - 3, copy = leaf->copy;

	/* The middle takes no more room than it would if it began at the leaf. */
	if (beyond > cutter->room) {
		add_middle(cutter, node, max_marks);
		kept = cutter->room - cutter->pending.count;
		cutter->pending.count = 0;
	}
	for (; cutter->pending.count < kept; node = cutter->nodes[node].parent)
		*vector_push(&cutter->pending) = cutter->nodes[node].frame;
	if (kept < beyond)
		add_middle(cutter, node, max_marks);
	while (cutter->pending.count)
		copy = tree_child(&cutter->result, copy,
				  cutter->pending.items[--cutter->pending.count]);
	return copy;
}

void depth_limit_apply(struct tree *tree, struct frame_table *frames, u32 limit)
{
	struct cutter cutter = {
		.nodes = tree->nodes.items,
		.places = xcalloc(tree->nodes.count, sizeof(struct place)),
		.near_root = 1 + limit / 2,
		.room = limit - limit / 2,
		.gap = frames_add_marker(frames, FRAME_CUT, "truncated: max_depth"),
	};

	tree_init(&cutter.result);
	find_places(&cutter, tree->nodes.count, frames);
	for (size_t i = 0; i < tree->stacks.count; i++) {
		const struct stack *stack = &tree->stacks.items[i];

		tree_add(&cutter.result, copy_stack(&cutter, stack->node), &stack->tally);
	}
	tree_free(tree);
	*tree = cutter.result;
	free(cutter.places);
	vector_free(&cutter.pending);
}
