// SPDX-License-Identifier: GPL-2.0
#include "unwind/offline.h"

#include "base/alloc.h"
#include "unwind/offline_env.h"

struct offline_walker {
	VECTOR(u64) words;
	struct cell log[4096]; /* nothing is remembered, so it may overflow */
};

struct offline_walker *offline_walker_create(void)
{
	return xcalloc(1, sizeof(struct offline_walker));
}

void offline_walker_destroy(struct offline_walker *walker)
{
	if (walker)
		vector_free(&walker->words);
	free(walker);
}

struct offline_chain offline_walk(struct offline_walker *walker, const struct offline_stack *stack)
{
	const struct isa *isa = isa_by_id(stack->isa);
	struct stackwell_registers registers = stack->registers;
	struct walk_env env = { .stack = stack };
	struct walk walk = {
		.unwinder = { .registers = &registers, .stack_start = stack->stack_start },
		.max_frames = stack->max_frames,
		.max_markers = stack->max_markers,
		.max_steps = stack->max_frames,
	};

	vector_reserve(&walker->words, (size_t)stack->max_frames + stack->max_markers);
	walk.words = walker->words.items;
	memory_init(&walk.unwinder.memory, &env, walker->log, ARRAY_SIZE(walker->log));
	/* The usual instruction set gets a walk with its constants folded in. */
	if (isa == &isa_x86_64)
		walk_run(&isa_x86_64, &walk);
	else
		walk_run(isa, &walk);
	return (struct offline_chain){ walk.words, walk.nr_words, walk.end };
}
