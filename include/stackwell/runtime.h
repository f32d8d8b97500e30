/* SPDX-License-Identifier: GPL-2.0 */
/* A runtime in the sampled thread: where its frames begin, and the step from its generated code. */
#ifndef STACKWELL_RUNTIME_H
#define STACKWELL_RUNTIME_H

#include <stackwell/evaluator.h>
#include <stackwell/step.h>

/* Of generated code in a process whose recipe steps from that. No table can have it. */
#define RULE_BY_RECIPE STACKWELL_RULE_COUNT

/* A sample's budget. A frame of a known function takes 15 to 45, and a new one some hundreds. */
#define OPS_PER_FRAME 64
#define SPARE_OPS 16384

struct thread_runtime {
	struct evaluator evaluator; /* with no recipe where there is no runtime */
	u64 base;
	u64 thread_pointer;
	bool has_run_head;
	int head_end;
	struct frame head; /* what that entry left in its first registers */
};

static inline void runtime_begin(struct thread_runtime *runtime, struct walk_env *env,
				 const struct recipe *recipe, u64 base, u32 max_frames)
{
	runtime->evaluator =
		(struct evaluator){ recipe, env,
				    .ops_left = (s64)max_frames * OPS_PER_FRAME + SPARE_OPS };
	runtime->base = base;
	runtime->has_run_head = false;
}

/* What is left of the budget, in frames. */
static inline u32 runtime_steps_left(const struct thread_runtime *runtime)
{
	return runtime->evaluator.ops_left < 0 ? 0 : runtime->evaluator.ops_left / OPS_PER_FRAME;
}

static inline bool runtime_steps_code(const struct thread_runtime *runtime)
{
	return runtime->evaluator.recipe &&
	       runtime->evaluator.recipe->flags & STACKWELL_RECIPE_STEPS_CODE;
}

static inline void runtime_set_registers(const struct thread_runtime *runtime, u64 *r,
					 const struct frame *frame)
{
	r[0] = 0;
	r[1] = frame->pc;
	r[2] = frame->sp;
	r[3] = frame->fp;
	r[4] = frame->aux;
	r[STACKWELL_RECIPE_THREAD_POINTER] = runtime->thread_pointer;
	r[STACKWELL_RECIPE_BASE] = runtime->base;
	for (int i = STACKWELL_RECIPE_BASE + 1; i < STACKWELL_RECIPE_REGISTERS; i++)
		r[i] = 0;
}

/* Runs that entry, unless it has been run. @frame is any of the thread's native ones. */
static inline int runtime_head(struct thread_runtime *runtime, const struct frame *frame)
{
	u64 r[STACKWELL_RECIPE_REGISTERS];

	if (runtime->has_run_head)
		return runtime->head_end;
	runtime_set_registers(runtime, r, frame);
	runtime->evaluator.log = NULL;
	runtime->head_end = recipe_run(&runtime->evaluator, STACKWELL_ENTRY_HEAD, r);
	runtime->head = (struct frame){ r[1], r[2], r[3], r[4], 0 };
	runtime->has_run_head = true;
	return runtime->head_end;
}

/* As step(), for RULE_BY_RECIPE. Clears *@repeatable if the log does not vouch for the result. */
OUT_OF_LINE int runtime_step(const struct isa *isa, struct thread_runtime *runtime,
			     struct unwinder *unwinder, struct frame *frame, bool *repeatable)
{
	struct evaluator *evaluator = &runtime->evaluator;
	int result = runtime_head(runtime, frame);
	u64 r[STACKWELL_RECIPE_REGISTERS];

	runtime_set_registers(runtime, r, frame);
	r[7] = runtime->head.pc;
	r[8] = runtime->head.sp;
	r[9] = runtime->head.fp;
	r[10] = runtime->head.aux;
	r[11] = !!(frame->flags & FRAME_INTERRUPTED);
	evaluator->log = &unwinder->memory;
	evaluator->has_tried_in_vain = result != WALK_GOES_ON;
	if (result == WALK_GOES_ON)
		result = recipe_run(evaluator, STACKWELL_ENTRY_CODE, r);
	*repeatable &= !evaluator->has_tried_in_vain;
	unwinder->memory.block = unwinder->memory.cell_address = NO_ADDRESS;
	if (result == STACKWELL_END_ABSENT || result == STACKWELL_END_WHOLE)
		return step_by_frame_pointer(isa, unwinder, frame, false);
	/* Other ends would mean more to the walk's caller than a recipe can vouch for. */
	if (result != WALK_GOES_ON)
		return result == STACKWELL_END_UNREADABLE || result == STACKWELL_END_TIME_LIMIT ?
			       result :
			       STACKWELL_END_RUNTIME_CHANGING;
	if (r[2] <= frame->sp)
		return STACKWELL_END_BAD_FRAME;
	*frame = (struct frame){ r[1], r[2], r[3], r[4],
				 (frame->flags & (FRAME_KNOWS_FP | FRAME_KNOWS_AUX)) |
					 (r[4] != frame->aux ? FRAME_KNOWS_AUX : 0) };
	return WALK_GOES_ON;
}

#endif
