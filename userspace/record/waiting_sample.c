// SPDX-License-Identifier: GPL-2.0
#include "record/waiting_sample.h"

#include <string.h>

#define JOIN_BYTES (sizeof(struct stackwell_segment) + sizeof(struct stackwell_join))

/* Every @size is a multiple of 8. */
static void *append(u8 **end, const void *bytes, size_t size)
{
	*end += size;
	return size ? memcpy(*end - size, bytes, size) : *end;
}

/* Returns the size of the segments of displaced returns, and copies them unless @end is NULL. */
static size_t append_returns(u8 **end, const struct ring_sample *sample)
{
	const struct stackwell_segment *segment;
	const u8 *next = sample->segments;
	size_t size = 0;

	while ((segment = ring_next_segment(&next, sample->end))) {
		if (segment->type != STACKWELL_SEGMENT_RETURN)
			continue;
		size += sizeof(*segment) + segment->size;
		if (end)
			append(end, segment, sizeof(*segment) + segment->size);
	}
	return size;
}

static size_t stack_copy_size(const struct ring_sample *sample)
{
	return sizeof(*sample->registers) + append_returns(NULL, sample) +
	       (sample->join ? JOIN_BYTES : 0) +
	       sample->nr_blocks * (sizeof(struct stack_block) + BLOCK_BYTES);
}

static void append_stack_copy(u8 **end, struct ring_sample *to, const struct ring_sample *from)
{
	struct stack_block *blocks = append(end, from->blocks, from->nr_blocks * sizeof(*blocks));

	for (size_t i = 0; i < from->nr_blocks; i++)
		blocks[i].bytes = append(end, blocks[i].bytes, BLOCK_BYTES);
	to->blocks = blocks;
	to->nr_blocks = from->nr_blocks;
	to->registers = append(end, from->registers, sizeof(*from->registers));
	to->join = from->join ? append(end, from->join, JOIN_BYTES) : NULL;
	to->segments = *end;
	append_returns(end, from);
	to->end = *end;
}

struct waiting_sample *waiting_sample_create(const struct raw_sample *sample,
					     const struct user_chain *chain)
{
	const struct ring_sample *from = &sample->ring;
	const struct space *space = sample->origin.space;
	size_t kernel_size = from->header->nr_kernel * sizeof(u64);
	size_t nr_callers = from->registers ? from->nr_callers : chain->words.count;
	size_t size = sizeof(struct waiting_sample) + sizeof(*from->header) + kernel_size +
		      (space ? space_size(space) : 0) + nr_callers * sizeof(u64) +
		      (from->registers ? stack_copy_size(from) : 0);
	struct waiting_sample *waiting = xmalloc(size);
	struct ring_sample *to = &waiting->sample.ring;
	u8 *end = (u8 *)waiting->data;

	*waiting = (struct waiting_sample){ .size = size, .sample = *sample };
	*to = (struct ring_sample){ .header = append(&end, from->header, sizeof(*from->header)) };
	to->kernel = append(&end, from->kernel, kernel_size);
	if (space)
		waiting->sample.origin.space = append(&end, space, space_size(space));
	to->callers = append(&end, from->registers ? from->callers : chain->words.items,
			     nr_callers * sizeof(u64));
	to->nr_callers = nr_callers;
	if (from->registers)
		append_stack_copy(&end, to, from);
	return waiting;
}
