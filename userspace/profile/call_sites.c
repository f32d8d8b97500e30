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

/* The frame that @number would be if it had not been inlined, or 0 where it is no program's. */
static u32 not_inlined(struct frame_table *frames, struct map *known, u32 number)
{
	struct view_frame frame = *frames_get(frames, number);
	u32 *plain;

	if (frame.inlining != INLINED || !frame_is_programs(&frame))
		return frame_is_programs(&frame) ? number : 0;
	frame.inlining = NOT_INLINED;
	plain = map_slot(known, number, 0);
	*plain = *plain ?: frames_add(frames, &frame);
	return *plain;
}

/* Gives the frames of recursive functions what @simplified makes of them, unless that is 0. */
static void merge_recursive(struct tree *tree, struct frame_table *frames,
			    u32 (*simplified)(struct frame_table *, struct map *, u32), u32 *nodes,
			    size_t count)
{
	AUTO_FREE u32 *copy_of = xcalloc(tree->nodes.count, sizeof(*copy_of));
	struct function *functions;
	AUTO_FREE struct map known = { 0 };
	struct tree merged;

	/* Until a node is copied, its entry holds its function. */
	for (size_t node = 1; node < tree->nodes.count; node++)
		copy_of[node] = simplified(frames, &known, tree->nodes.items[node].frame);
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
	for (size_t i = 0; i < count; i++)
		nodes[i] = copy_of[nodes[i]];
	tree_free(tree);
	*tree = merged;
	free(functions);
}

void call_sites_merge(struct tree *tree, struct frame_table *frames)
{
	merge_recursive(tree, frames, function_of, NULL, 0);
}

void inlined_calls_merge(struct tree *tree, struct frame_table *frames, u32 *nodes, size_t count)
{
	for (u32 i = 1; i < frames_limit(frames); i++) {
		const struct view_frame *frame = frames_get(frames, i);

		if (frame->inlining == INLINED && frame_is_programs(frame)) {
			merge_recursive(tree, frames, not_inlined, nodes, count);
			return;
		}
	}
}
