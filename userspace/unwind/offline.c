// SPDX-License-Identifier: GPL-2.0
#include "unwind/offline.h"

#include "base/alloc.h"
#include "unwind/offline_env.h"

#define LOG_CELLS 4096
#define DESCRIPTIONS_BYTES (4U << 20)

struct offline_walker {
	VECTOR(u64) words;
	struct cell log[LOG_CELLS]; /* never read, so it may overflow */
	struct walk_env env;
	VECTOR(u64) runtime_words;
	struct runtime_walk runtime_walk;
	struct identities identities;
	struct described described;
	/* Only waits need this room. Within the walker, it would put that in a huge page. */
	VECTOR(u8) descriptions;
};

struct offline_walker *offline_walker_create(void)
{
	struct offline_walker *walker = xcalloc(1, sizeof(*walker));

	walker->env.runtime.identities = &walker->identities;
	walker->env.runtime.described = &walker->described;
	walker->runtime_walk.runtime = &walker->env.runtime;
	return walker;
}

static struct frame frame_at(const struct stackwell_join *join, u64 sp)
{
	return (struct frame){ join->pc, sp, join->fp, join->aux,
			       FRAME_KNOWS_FP | (join->knows_aux ? FRAME_KNOWS_AUX : 0) };
}

/* The module has compared its cells, so it is a checkpoint that has none. */
static struct checkpoint checkpoint_at(const struct stackwell_join *join, u64 sp)
{
	return (struct checkpoint){
		.frame = frame_at(join, sp),
		.words = join->keep,
		.markers = join->markers,
	};
}

struct offline_chain offline_walk(struct offline_walker *walker, const struct offline_stack *stack)
{
	const struct isa *isa = isa_by_id(stack->isa);
	struct stackwell_registers registers = stack->registers;
	struct frame first = frame_from_registers(isa, &registers);
	struct checkpoint checkpoint;
	u32 count = 0;
	struct memo memo = { .checkpoints = &checkpoint };
	struct walk walk = {
		.unwinder = { .registers = &registers,
			      .stack_start = stack->stack_start,
			      .thread_pointer = stack->thread_pointer },
		.memo = &memo,
		.runtime = &walker->env.runtime,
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
	if (stack->resume && stack->nr_walked <= stack->max_frames) {
		first = frame_at(stack->resume, stack->resume_sp);
		for (; count < stack->nr_walked; count++)
			walk.words[count] = stack->walked[count];
	}
	memory_init(&walk.unwinder.memory, &walker->env, walker->log, LOG_CELLS);
	env_begin(&walker->env, stack, true);
	/* The usual instruction set gets a walk with its constants folded in. */
	if (isa == &isa_x86_64)
		walk_run_from(&isa_x86_64, &walk, first, count);
	else
		walk_run_from(isa, &walk, first, count);
	return (struct offline_chain){ walk.words, walk.nr_words, walk.end, walk.joined };
}

bool offline_names_code(const struct offline_walker *walker)
{
	return runtime_names_code(&walker->env.runtime);
}

bool offline_walk_runtime(struct offline_walker *walker, const struct offline_stack *stack,
			  struct offline_runtime *result)
{
	struct frame native = frame_from_registers(isa_by_id(stack->isa), &stack->registers);
	struct walk walk = { .max_frames = stack->max_frames, .max_steps = stack->max_frames };
	struct thread_runtime *runtime = &walker->env.runtime;

	if (!runtime->evaluator.recipe)
		return false;
	vector_reserve(&walker->descriptions, DESCRIPTIONS_BYTES);
	runtime->descriptions = walker->descriptions.items;
	runtime->room = DESCRIPTIONS_BYTES;
	vector_reserve(&walker->runtime_words, (size_t)RUNTIME_FRAME_WORDS * stack->max_frames);
	walk.words = walker->runtime_words.items;
	memory_init(&walk.unwinder.memory, &walker->env, walker->log, LOG_CELLS);
	objects_describe_pending(runtime, &walk.unwinder.memory);
	memory_init(&walk.unwinder.memory, &walker->env, walker->log, LOG_CELLS);
	runtime_walk_run(&walker->runtime_walk, &walk, &native);
	*result = (struct offline_runtime){ { runtime->evaluator.recipe->number,
					      .slot = STACKWELL_NO_SLOT, .end = walk.end },
					    walk.words,
					    walk.nr_words,
					    walker->descriptions.items,
					    runtime->descriptions };
	return true;
}
