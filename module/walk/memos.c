// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>

#include "walk/memos.h"

/* A frame that saves every tracked register takes about 70 bytes of a memo. */
u32 sw_memos_arena_size(u32 max_stack)
{
	return clamp_t(u32, max_stack * 96, SZ_1M, SZ_16M);
}

u32 sw_memos_find_slot(struct memos *memos, pid_t thread)
{
	u32 oldest = 0;

	for (u32 i = 0; i < STACKWELL_NR_SLOTS; i++) {
		if (memos->threads[i] == thread)
			return i;
	}
	for (u32 i = 1; i < STACKWELL_NR_SLOTS; i++) {
		if (memos->slots[i].used_at < memos->slots[oldest].used_at)
			oldest = i;
	}
	memos->threads[oldest] = thread;
	memos->slots[oldest].image = 0;
	return oldest;
}

void sw_memos_update(struct memos *memos, struct walk_env *env, struct delta delta)
{
	struct memo_counts needs = walk_needs(&env->walk);
	struct thread_memo *slot = env->slot;
	struct walk *walk = &env->walk;

	if (unlikely(!memo_has_room(slot->memo, &needs)) &&
	    !arena_grow_memo(&memos->arena, slot->memo, walk, &delta))
		return;
	if (!sw_mappings_remember(&env->mappings, &slot->mappings, needs.cells,
				  walk->joined ? walk->joined->cells : NO_CELLS))
		walk->repeatable = false;
	memo_update(slot->memo, walk, delta);
}

void sw_memos_update_runtime(struct memos *memos, struct walk *walk, struct delta delta)
{
	struct memo *memo = sw_memos_of_runtime(memos);
	struct memo_counts needs = walk_needs(walk);

	if (likely(memo_has_room(memo, &needs)) ||
	    arena_grow_memo(&memos->arena, memo, walk, &delta))
		memo_update(memo, walk, delta);
}
