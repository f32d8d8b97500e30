// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>

#include "arch/arch.h"
#include "sample/runtime_part.h"
#include "sampler.h"
#include "walk/runtimes.h"

#define MAX_DESCRIPTIONS SZ_256K

/* A held sample may be dropped, or come after later ones, so it shares nothing with others. */
static void prepare_memo(struct walk_env *env, struct sample *sample, struct memo *memo)
{
	env->walk.memo = sample->held ? NULL : memo;
	if (env->slot->runtime_edition == env->runtime.edition)
		return;
	env->slot->runtime_edition = env->runtime.edition;
	memo_forget_walk(memo);
	memo->count.words = 0;
}

/* A walk that joins the native memo takes it that the reader knows the objects in that. */
static void describe_native_frames(struct walk_env *env, struct sample *sample)
{
	bool is_done = objects_describe_pending(&env->runtime, &env->walk.unwinder.memory);

	if (!is_done || sample->held || env->pages.late)
		memo_forget_walk(env->slot->memo);
}

static int walk_runtime(struct walk_env *env, struct sample *sample, bool brief)
{
	struct memory *memory = &env->walk.unwinder.memory;
	struct walk *walk = &env->walk;
	struct frame native;

	/* A signal frame has replaced them. */
	sw_arch_user_registers(&env->registers, ARCH_SAVED_USER_REGS(current->stack));
	native = frame_from_registers(env->isa, &env->registers);
	sw_runtimes_allow_fetches(env, brief);
	if (unlikely(walk->is_scattered))
		describe_native_frames(env, sample);
	memory_init(memory, env, memory->log, memory->last - memory->log + 1);
	env->runtime_walk.runtime = &env->runtime;
	runtime_walk_run(&env->runtime_walk, walk, &native);
	sw_pages_end_scattered(&env->pages);
	if (walk->end != STACKWELL_END_TIME_LIMIT && !env->pages.late)
		return walk->end;
	/* What could not be read for lack of time may have been a description. */
	if (env->pages.late)
		memset(env->runtime.described->keys, 0, sizeof(u64) * DESCRIBED_KEYS);
	walk->repeatable = false;
	return brief ? STACKWELL_END_UNDER_LOCK : STACKWELL_END_TIME_LIMIT;
}

u32 sw_runtime_part(struct walk_env *env, struct sample *sample, bool brief, void *to, u64 room)
{
	struct memos *memos = &sample->cpu->memos;
	struct memo *memo = sw_memos_of_runtime(memos);
	struct stackwell_runtime part = { env->runtime.evaluator.recipe->number,
					  .slot = STACKWELL_NO_SLOT };
	struct stackwell_segment *segment;
	struct delta delta;
	u32 count;

	room -= MIN_RUNTIME_PART;
	prepare_memo(env, sample, memo);
	env->runtime.descriptions = to;
	env->runtime.room = min_t(u64, room / 2, brief ? BRIEF_COPY_BYTES : MAX_DESCRIPTIONS);
	part.end = walk_runtime(env, sample, brief);
	segment = (void *)env->runtime.descriptions;
	room -= (void *)segment - to;

	delta = walk_delta(&env->walk);
	count = delta.fresh;
	if (count * sizeof(u64) > room) {
		count = 0;
		part.end = STACKWELL_END_RING_FULL;
	} else {
		delta_write_words((void *)segment + MIN_RUNTIME_PART, &env->walk, delta,
				  delta.keep);
	}
	/* A stump would only spoil the memo for the next sample. */
	if (env->walk.memo && count == delta.fresh &&
	    (delta.keep || part.end == STACKWELL_END_WHOLE ||
	     part.end == STACKWELL_END_MAX_STACK)) {
		part.keep = delta.keep;
		part.slot = memos->latest;
		sw_memos_update_runtime(memos, &env->walk, delta);
	}
	env->slot->runtime_is_deep = part.end == STACKWELL_END_UNDER_LOCK ||
				     delta.fresh + delta.keep > BRIEF_STEPS ||
				     memo->count.cells > BRIEF_CELLS;
	*segment = (struct stackwell_segment){ 0, sizeof(part) + count * sizeof(u64),
					       STACKWELL_SEGMENT_RUNTIME };
	*(struct stackwell_runtime *)(segment + 1) = part;
	return (void *)segment - to + MIN_RUNTIME_PART + count * sizeof(u64);
}
