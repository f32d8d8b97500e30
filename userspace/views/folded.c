// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <string.h>

void folded_add_frame(struct buffer *line, const struct view_frame *frame)
{
	size_t start = line->count;
	char *label, *space;

	text_add(line, frame->label);
	if (frame->kind == FRAME_KERNEL)
		text_add(line, "_[k]");
	if (frame->inlining == INLINED_NEARBY)
		text_add(line, APPROXIMATE_MARK);
	text_string(line);
	label = (char *)line->items + start;
	for (char *semicolon = label; (semicolon = strchr(semicolon, ';'));)
		*semicolon = ':';
	/* A last word that is a number would be read as the first count of a differential line. */
	space = strrchr(label, ' ');
	if (space && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
}

static u64 microseconds(u64 ns)
{
	return ns / NSEC_PER_USEC + (ns % NSEC_PER_USEC >= NSEC_PER_USEC / 2);
}

void folded_write(struct profile *profile, struct output *output)
{
	struct tree *tree = &profile->tree;
	AUTO_FREE VECTOR(size_t) lengths = { 0 };
	AUTO_FREE struct buffer line = { 0 };
	u64 elapsed = 0;

	tree_sort(tree, &profile->frames);
	for (struct tree_walk walk = { 0 }; !output->error && tree_step(tree, &walk);) {
		const struct tally *self;
		u64 count;

		if (walk.leaving) {
			line.count = lengths.items[--lengths.count];
			continue;
		}
		*vector_push(&lengths) = line.count;
		if (walk.depth > 1)
			text_add_char(&line, ';');
		folded_add_frame(&line,
				 frames_get(&profile->frames, tree->nodes.items[walk.node].frame));
		self = tree_self(tree, walk.node);
		if (!self)
			continue;
		count = profile->stream.summary.weight_field ? self->weight : self->count;
		if (profile->stream.summary.show != SHOW_CPU) {
			/* Rounding the running sum keeps the total exact. */
			count = microseconds(elapsed + self->weight) - microseconds(elapsed);
			elapsed += self->weight;
		}
		if (count) {
			size_t length = line.count;

			text_printf(&line, " %llu\n", count);
			output_text(output, &line);
			line.count = length;
		}
	}
}
