/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The memos of the threads that one sampler has lately seen on one CPU. A memo's index is the slot
 * that the reader keeps its chain in. May run in NMI.
 */
#ifndef STACKWELL_MEMOS_H
#define STACKWELL_MEMOS_H

#include <stackwell/memo_arena.h>

#include "walk/env.h"

struct thread_memo {
	struct memo *memo; /* of no words, if the thread has none */
	u64 image;
	bool reader_has_it; /* as the chain of this slot */
	u32 misses; /* samples in a row that had next to nothing in common with it */
	u64 used_at;
	bool runtime_is_deep; /* too much so for a brief walk, when it was last seen */
	u32 nr_recipes; /* that its walk went by */
	u64 runtime_at; /* an address in the runtime that the thread was last in, or 0 */
	u64 runtime_edition; /* of its other memo, which the reader always has; or 0 */
	struct memo_mappings mappings;
};

struct memos {
	struct memo_arena arena;
	u32 latest;
	pid_t threads[STACKWELL_NR_SLOTS];
	struct thread_memo slots[STACKWELL_NR_SLOTS];
};

u32 sw_memos_arena_size(u32 max_stack);
u32 sw_memos_find_slot(struct memos *memos, pid_t thread);

/* The current thread's memo, which is empty if it was made in another run than @image. */
static inline struct thread_memo *sw_memos_get(struct memos *memos, u64 image, u64 now)
{
	struct thread_memo *slot;

	if (memos->threads[memos->latest] != current->pid)
		memos->latest = sw_memos_find_slot(memos, current->pid);
	slot = &memos->slots[memos->latest];
	slot->memo = &memos->arena.memos[memos->latest];
	slot->used_at = now;
	if (unlikely(slot->image != image)) {
		memo_forget_walk(slot->memo);
		slot->memo->count.words = 0;
		slot->mappings.count = 0;
		slot->misses = 0;
		slot->runtime_at = slot->runtime_edition = 0;
		slot->runtime_is_deep = false;
		slot->image = image;
	}
	return slot;
}

/* That of the runtime's frames, for the thread of the latest sw_memos_get(). */
static inline struct memo *sw_memos_of_runtime(struct memos *memos)
{
	return &memos->arena.memos[STACKWELL_NR_SLOTS + memos->latest];
}

#define LONG_CHAIN 64
#define MISSES_PER_UPDATE 16

/* Remembering costs half as much as walking, so a memo that keeps failing is seldom renewed. */
static inline bool sw_memo_is_worth_updating(struct thread_memo *slot, struct delta delta)
{
	if (likely(delta.fresh < LONG_CHAIN || delta.keep > delta.fresh / 8)) {
		slot->misses = 0;
		return true;
	}
	return ++slot->misses < 4 || slot->misses % MISSES_PER_UPDATE == 0;
}

/* These make the walk's memo hold its chain. */
void sw_memos_update(struct memos *memos, struct walk_env *env, struct delta delta);
void sw_memos_update_runtime(struct memos *memos, struct walk *walk, struct delta delta);

#endif
