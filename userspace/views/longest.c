// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include "profile/recursion.h"

#define STACK_MARGIN 16

void stack_write(const struct tree *tree, const struct frame_table *frames, u32 node, int margin,
		 struct output *output)
{
	for (; tree->nodes.items[node].parent && output_if_full(output);
	     node = tree->nodes.items[node].parent) {
		const struct view_frame *frame = frames_get(frames, tree->nodes.items[node].frame);

		text_printf(&output->text, "%*s%s", margin, "", frame->label);
		add_inlining(&output->text, frame);
		text_add(&output->text, frame->kind == FRAME_KERNEL ? " [k]\n" : "\n");
	}
}

/* It is folded by itself, so that its counts are its own. */
static void write_own_stack(struct profile *profile, u32 node, struct output *output)
{
	struct tree tree;

	tree_init(&tree);
	tree_copy_stacks(&tree, &profile->tree, &(struct stack){ node, { .count = 1 } }, 1);
	if (selection_folds(profile->stream.epoch.selection, true))
		recursion_fold(&tree, &profile->frames, NULL, 0);
	stack_write(&tree, &profile->frames, tree.stacks.items[0].node, STACK_MARGIN, output);
	tree_free(&tree);
}

void longest_write(const struct waits *waits, struct profile *profile, struct output *output)
{
	struct buffer *text = &output->text;

	text_printf(text, "#%11s  %-14s  %-15s  %s\n", "Wait", "Began at", "Pid/Tid", "Thread");
	for (size_t i = 0; i < waits->longest.count && output_if_full(output); i++) {
		const struct wait *wait = &waits->longest.items[i];
		AUTO_FREE char *ids = xasprintf("%u/%u", wait->pid, wait->tid);
		AUTO_FREE char *start = xasprintf("%llu.%06llu", wait->start / NSEC_PER_SEC,
						  wait->start % NSEC_PER_SEC / NSEC_PER_USEC);

		add_duration(text, 12, wait->length);
		text_printf(text, "  %-14s  %-15s  %s\n", start, ids, wait->comm);
		write_own_stack(profile, wait->node, output);
		text_add_char(text, '\n');
	}
}
