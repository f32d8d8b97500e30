// SPDX-License-Identifier: GPL-2.0
#include "record/waiting_sample.h"

/* Every @size but the last is a multiple of 8. */
static void *append(u8 **end, const void *bytes, size_t size)
{
	*end += size;
	return size ? memcpy(*end - size, bytes, size) : *end;
}

/* What @pointer, which is NULL or points into the record of @from, is in the @copy of that. */
static const void *in_copy(const void *pointer, const struct ring_sample *from, const u8 *copy)
{
	return pointer ? copy + ((const u8 *)pointer - (const u8 *)from->header) : NULL;
}

struct waiting_sample *waiting_sample_create(const struct raw_sample *sample,
					     const struct user_chain *chain,
					     const struct user_chain *runtime)
{
	const struct ring_sample *from = &sample->ring;
	const struct space *space = sample->origin.space;
	size_t record_size = from->end - (const u8 *)from->header;
	size_t nr_callers = from->registers ? from->nr_callers : chain->words.count;
	size_t nr_runtime_words = sample->has_runtime ? runtime->words.count : 0;
	size_t nr_blocks = from->registers ? from->nr_blocks : 0;
	size_t cgroup_size = sample->cgroup ? strlen(sample->cgroup) + 1 : 0;
	size_t size = sizeof(struct waiting_sample) + record_size + cgroup_size +
		      (nr_callers + nr_runtime_words) * sizeof(u64) +
		      nr_blocks * sizeof(struct stack_block) + (space ? space_size(space) : 0);
	struct waiting_sample *waiting = xmalloc(size);
	struct ring_sample *to = &waiting->sample.ring;
	u8 *end = (u8 *)waiting->data;
	const u8 *copy = append(&end, from->header, record_size);
	struct stack_block *blocks = append(&end, from->blocks, nr_blocks * sizeof(*blocks));

	*waiting = (struct waiting_sample){ .size = size, .sample = *sample };
	to->header = (const void *)copy;
	to->kernel = in_copy(from->kernel, from, copy);
	to->registers = in_copy(from->registers, from, copy);
	to->join = from->registers ? in_copy(from->join, from, copy) : NULL;
	to->resume = from->registers ? in_copy(from->resume, from, copy) : NULL;
	to->runtime = in_copy(from->runtime, from, copy);
	to->segments = in_copy(from->segments, from, copy);
	to->end = copy + record_size;
	for (size_t i = 0; i < nr_blocks; i++)
		blocks[i].bytes = in_copy(blocks[i].bytes, from, copy);
	to->blocks = blocks;
	to->callers = append(&end, from->registers ? from->callers : chain->words.items,
			     nr_callers * sizeof(u64));
	to->nr_callers = nr_callers;
	waiting->runtime_words = append(&end, runtime->words.items, nr_runtime_words * sizeof(u64));
	waiting->nr_runtime_words = nr_runtime_words;
	if (space)
		waiting->sample.origin.space = append(&end, space, space_size(space));
	if (sample->cgroup)
		waiting->sample.cgroup = append(&end, sample->cgroup, cgroup_size);
	return waiting;
}
