/* SPDX-License-Identifier: GPL-2.0 */
/* A runtime in the sampled thread: where its frames begin, and what its walks share. */
#ifndef STACKWELL_RUNTIME_H
#define STACKWELL_RUNTIME_H

#include <stackwell/evaluator.h>
#include <stackwell/identities.h>

/* Of generated code in a process whose recipe steps from that. No table can have it. */
#define RULE_BY_RECIPE STACKWELL_RULE_COUNT

/* A sample's budget. A frame of a known function takes 15 to 45, and a new one some hundreds. */
#define OPS_PER_FRAME 64
#define SPARE_OPS 16384

#define DESCRIBED_KEYS 16384
#define MAX_PENDING 512
#define PENDING_PLACES 2048

/* The objects that one ring's reader has had descriptions of. Changing @salt forgets them all. */
struct described {
	u64 salt;
	u32 walks_owed; /* for walks that left a description to be tried again */
	u64 last_such_walk;
	u64 keys[DESCRIBED_KEYS];
};

struct runtime_object {
	u64 words[2];
	struct finding finding;
};

struct thread_runtime {
	u64 base;
	u64 thread_pointer;
	bool has_run_head;
	int head_end;
	struct frame head; /* what that entry left in its first registers */

	/* Its host sets these before a walk. */
	u64 image;
	u64 scope; /* identities that were found in another are not used */
	u64 edition; /* nor are memos or descriptions of another */
	struct identities *identities;
	struct described *described;
	u8 *descriptions; /* where the next segment goes */
	u32 room; /* for those */

	/* The objects of native frames that are still to be described. */
	u32 nr_pending;
	u32 checkpoints_passed;
	struct runtime_object pending[MAX_PENDING];
	u16 pending_places[PENDING_PLACES]; /* guesses, by a hash of the key */
	struct evaluator evaluator; /* with no recipe where there is no runtime */
};

static inline void runtime_begin(struct thread_runtime *runtime, struct walk_env *env,
				 const struct recipe *recipe, u64 base, u32 max_frames)
{
	memset(&runtime->evaluator, 0, offsetof(struct evaluator, emitted));
	runtime->evaluator.recipe = recipe;
	runtime->evaluator.env = env;
	runtime->evaluator.ops_left = (s64)max_frames * OPS_PER_FRAME + SPARE_OPS;
	runtime->nr_pending = runtime->checkpoints_passed = 0;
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

static inline bool runtime_names_code(const struct thread_runtime *runtime)
{
	return runtime->evaluator.recipe &&
	       runtime->evaluator.recipe->flags & STACKWELL_RECIPE_NAMES_CODE;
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

OUT_OF_LINE int runtime_run_head(struct thread_runtime *runtime, const struct frame *frame)
{
	u64 r[STACKWELL_RECIPE_REGISTERS];

	runtime_set_registers(runtime, r, frame);
	runtime->evaluator.log = NULL;
	runtime->head_end = recipe_run(&runtime->evaluator, STACKWELL_ENTRY_HEAD, r);
	runtime->head = (struct frame){ r[1], r[2], r[3], r[4], 0 };
	runtime->has_run_head = true;
	return runtime->head_end;
}

/* Runs that entry, unless it has been run. @frame is any of the thread's native ones. */
HOT_INLINE int runtime_head(struct thread_runtime *runtime, const struct frame *frame)
{
	return runtime->has_run_head ? runtime->head_end : runtime_run_head(runtime, frame);
}

#endif
