// SPDX-License-Identifier: GPL-2.0
#include "profile/tree.h"

#include <string.h>

void tree_init(struct tree *tree)
{
	*tree = (struct tree){ 0 };
	*vector_push(&tree->nodes) = (struct tree_node){ 0 };
}

void tree_free(struct tree *tree)
{
	vector_free(&tree->nodes);
	vector_free(&tree->stacks);
	map_free(&tree->children);
}

u32 tree_child(struct tree *tree, u32 parent, u32 frame)
{
	struct tree_node *node = &tree->nodes.items[parent];
	u32 first = node->first_child, child = tree->nodes.count;

	if (first && !node->branches) {
		if (tree->nodes.items[first].frame == frame)
			return first;
		*map_slot(&tree->children, parent, tree->nodes.items[first].frame) = first;
		node->branches = true;
	}
	if (first) {
		u32 *slot = map_slot(&tree->children, parent, frame);

		if (*slot)
			return *slot;
		*slot = child;
	}
	node->first_child = child;
	*vector_push(&tree->nodes) = (struct tree_node){ parent, frame, .next_sibling = first };
	return child;
}

void tree_add(struct tree *tree, u32 node, const struct tally *tally)
{
	struct tree_node *leaf = &tree->nodes.items[node];

	if (!leaf->stack) {
		*vector_push(&tree->stacks) = (struct stack){ .node = node };
		leaf->stack = tree->stacks.count;
	}
	tally_add(&tree->stacks.items[leaf->stack - 1].tally, tally);
	tally_add(&tree->total, tally);
}

static void make_baseline(struct tally *tally)
{
	*tally = (struct tally){ tally->count, .baseline = tally->weight, tally->variance };
}

void tree_make_baseline(struct tree *tree)
{
	for (size_t i = 0; i < tree->stacks.count; i++)
		make_baseline(&tree->stacks.items[i].tally);
	make_baseline(&tree->total);
}

const struct tally *tree_self(const struct tree *tree, u32 node)
{
	u32 number = tree->nodes.items[node].stack;

	return number ? &tree->stacks.items[number - 1].tally : NULL;
}

void tree_copy_stacks(struct tree *tree, const struct tree *from, const struct stack *stacks,
		      size_t count)
{
	AUTO_FREE u32 *copy_of = xcalloc(from->nodes.count, sizeof(*copy_of));
	AUTO_FREE VECTOR(u32) pending = { 0 };

	for (size_t i = 0; i < count; i++) {
		u32 node = stacks[i].node, copy;

		for (; node && !copy_of[node]; node = from->nodes.items[node].parent)
			*vector_push(&pending) = node;
		for (copy = copy_of[node]; pending.count; copy_of[node] = copy) {
			node = pending.items[--pending.count];
			copy = tree_child(tree, copy, from->nodes.items[node].frame);
		}
		tree_add(tree, copy, &stacks[i].tally);
	}
}

struct sibling {
	const struct view_frame *frame;
	u32 node;
};

static int compare_siblings(const void *first, const void *second)
{
	const struct sibling *a = first, *b = second;

	return strcmp(a->frame->label, b->frame->label) ?: compare_numbers(a->node, b->node);
}

void tree_sort(struct tree *tree, const struct frame_table *frames)
{
	struct tree_node *nodes = tree->nodes.items;
	AUTO_FREE VECTOR(struct sibling) siblings = { 0 };

	for (size_t parent = 0; parent < tree->nodes.count; parent++) {
		u32 *link = &nodes[parent].first_child;

		if (!*link || !nodes[*link].next_sibling)
			continue;
		siblings.count = 0;
		for (u32 node = *link; node; node = nodes[node].next_sibling)
			*vector_push(&siblings) =
				(struct sibling){ frames_get(frames, nodes[node].frame), node };
		qsort(siblings.items, siblings.count, sizeof(*siblings.items), compare_siblings);
		for (size_t i = 0; i < siblings.count; i++) {
			*link = siblings.items[i].node;
			link = &nodes[*link].next_sibling;
		}
		*link = 0;
	}
}
