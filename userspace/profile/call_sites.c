// SPDX-License-Identifier: GPL-2.0
#include "profile/recursion.h"

/* Many a function stands twice in a stack without recursing, and is worth its addresses. */
#define RECURSIVE_FROM 3

struct function {
	u32 nesting;
	bool is_recursive;
};

/* The frame of the function that made a call, or 0 where @number is no call. */
static u32 function_of(struct frame_table *frames, struct map *known, u32 number)
{
	const struct view_frame *call = frames_get(frames, number);
	u32 *function;

	if (!call->is_return)
		return 0;
	function = map_slot(known, number, 0);
	if (!*function)
		*function = frames_add(frames, &(struct view_frame){ .name = call->name,
								     .dso = call->dso,
								     .kind = call->kind });
	return *function;
}

void call_sites_merge(struct tree *tree, struct frame_table *frames)
{
	AUTO_FREE u32 *copy_of = xcalloc(tree->nodes.count, sizeof(*copy_of));
	struct function *functions;
	AUTO_FREE struct map known = { 0 };
	struct tree merged;

	/* Until a node is copied, its entry holds its function. */
	for (size_t node = 1; node < tree->nodes.count; node++)
		copy_of[node] = function_of(frames, &known, tree->nodes.items[node].frame);
	functions = xcalloc(frames_limit(frames), sizeof(*functions));
	for (struct tree_walk walk = { 0 }; tree_step(tree, &walk);) {
		struct function *function = &functions[copy_of[walk.node]];

		function->nesting += walk.leaving ? -1 : 1;
		function->is_recursive |= copy_of[walk.node] && function->nesting >= RECURSIVE_FROM;
	}

	tree_init(&merged);
	for (size_t node = 1; node < tree->nodes.count; node++) {
		const struct tree_node *from = &tree->nodes.items[node];
		u32 frame = functions[copy_of[node]].is_recursive ? copy_of[node] : from->frame;

		copy_of[node] = tree_child(&merged, copy_of[from->parent], frame);
	}
	for (size_t i = 0; i < tree->stacks.count; i++)
		tree_add(&merged, copy_of[tree->stacks.items[i].node],
			 &tree->stacks.items[i].tally);
	tree_free(tree);
	*tree = merged;
	free(functions);
}
