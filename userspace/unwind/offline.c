// SPDX-License-Identifier: GPL-2.0
#include "unwind/offline.h"

#include "base/alloc.h"
#include "unwind/offline_env.h"

#define LOG_CELLS 4096

struct offline_walker {
	VECTOR(u64) words;
	struct cell log[LOG_CELLS]; /* never read, so it may overflow */
	struct walk_env env;
};

struct offline_walker *offline_walker_create(void)
{
	return xcalloc(1, sizeof(struct offline_walker));
}

/* The module has compared its cells, so it is a checkpoint that has none. */
static struct checkpoint checkpoint_at(const struct stackwell_join *join, u64 sp)
{
	return (struct checkpoint){
		.frame = { join->pc, sp, join->fp, join->aux,
			   FRAME_KNOWS_FP | (join->knows_aux ? FRAME_KNOWS_AUX : 0) },
		.words = join->keep,
		.markers = join->markers,
	};
}

struct offline_chain offline_walk(struct offline_walker *walker, const struct offline_stack *stack)
{
	const struct isa *isa = isa_by_id(stack->isa);
	struct stackwell_registers registers = stack->registers;
	struct checkpoint checkpoint;
	struct memo memo = { .checkpoints = &checkpoint };
	struct walk walk = {
		.unwinder = { .registers = &registers, .stack_start = stack->stack_start },
		.memo = &memo,
		.max_frames = stack->max_frames,
		.max_markers = stack->max_markers,
		.max_steps = stack->max_frames,
	};

	if (stack->join) {
		checkpoint = checkpoint_at(stack->join, stack->join_sp);
		memo.count.checkpoints = 1;
		memo.end = stack->join->end;
	}
	vector_reserve(&walker->words, (size_t)stack->max_frames + stack->max_markers);
	walk.words = walker->words.items;
	memory_init(&walk.unwinder.memory, &walker->env, walker->log, LOG_CELLS);
	env_begin(&walker->env, stack, true);
	/* The usual instruction set gets a walk with its constants folded in. */
	if (isa == &isa_x86_64)
		walk_run(&isa_x86_64, &walk);
	else
		walk_run(isa, &walk);
	return (struct offline_chain){ walk.words, walk.nr_words, walk.end, walk.joined };
}
