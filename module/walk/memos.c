// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>

#include "walk/memos.h"

/* A frame that saves every tracked register takes about 70 bytes of a memo. */
u32 sw_memos_arena_size(u32 max_stack)
{
	return clamp_t(u32, max_stack * 96, SZ_1M, SZ_16M);
}

static void empty(struct thread_memo *slot)
{
	slot->memo = (struct memo){};
	slot->size = 0;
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

/* With room to grow if the arena allows; at the least, for the words. */
static struct memo_counts choose_room(const struct memos *memos, struct memo_counts needs)
{
	struct memo_counts roomy = {
		.words = needs.words + needs.words / 4 + 64,
		.cells = needs.cells + needs.cells / 4 + 128,
		.checkpoints = needs.checkpoints + needs.checkpoints / 4 + 2 * DENSE_CHECKPOINTS,
	};

	if (memo_size(&roomy) <= memos->arena_size)
		return roomy;
	return (struct memo_counts){ .words = roomy.words };
}

/* Empties every memo in the way, the caller's own too. Returns the offset. */
static u32 allocate(struct memos *memos, u32 size)
{
	u32 offset = size <= memos->arena_size - memos->next_offset ? memos->next_offset : 0;

	for (u32 i = 0; i < STACKWELL_NR_SLOTS; i++) {
		struct thread_memo *slot = &memos->slots[i];

		if (slot->offset < offset + size && offset < slot->offset + slot->size)
			empty(slot);
	}
	memos->next_offset = offset + size;
	return offset;
}

static void copy_memo(struct memo *to, const struct memo *from)
{
	/* A chain can get shorter while it needs more cells. What it keeps is nearest the root. */
	to->count.words = min(from->count.words, to->room.words);
	memcpy(to->words, from->words, to->count.words * sizeof(*to->words));
	if (from->count.cells > to->room.cells || from->count.checkpoints > to->room.checkpoints)
		return;
	memcpy(to->cells, from->cells, from->count.cells * sizeof(*to->cells));
	memcpy(to->checkpoints, from->checkpoints,
	       from->count.checkpoints * sizeof(*to->checkpoints));
	memcpy(to->runs, from->runs, from->nr_runs * sizeof(*to->runs));
	to->count.cells = from->count.cells;
	to->count.checkpoints = from->count.checkpoints;
	to->nr_runs = from->nr_runs;
}

/* Returns false if what the walk has taken over from the memo was lost on the way. */
static noinline bool grow(struct memos *memos, struct thread_memo *slot, struct walk *walk,
			  struct delta *delta, struct memo_counts needs)
{
	struct memo_counts room = choose_room(memos, needs);
	u32 size = memo_size(&room), offset;
	struct memo larger;

	if (!room.cells && needs.words <= slot->memo.room.words)
		return true;
	offset = allocate(memos, size);
	memo_init(&larger, memos->arena + offset, &room);
	slot->offset = offset;
	if (slot->size && walk->joined) {
		size_t joined = walk->joined - slot->memo.checkpoints;

		copy_memo(&larger, &slot->memo);
		if (larger.count.checkpoints)
			walk->joined = &larger.checkpoints[joined];
		else
			walk->repeatable = false;
	}
	if (!walk->joined)
		*delta = (struct delta){ .fresh = walk->nr_words };
	slot->size = size;
	slot->memo = larger;
	return !walk->joined || larger.count.words;
}

void sw_memos_update(struct memos *memos, struct walk_env *env, struct delta delta)
{
	struct memo_counts needs = walk_needs(&env->walk);
	struct thread_memo *slot = env->slot;
	struct walk *walk = &env->walk;

	if (unlikely(!memo_has_room(&slot->memo, &needs)) &&
	    !grow(memos, slot, walk, &delta, needs))
		return;
	if (!sw_mappings_remember(&env->mappings, &slot->mappings, needs.cells,
				  walk->joined ? walk->joined->cells : NO_CELLS))
		walk->repeatable = false;
	memo_update(&slot->memo, walk, delta);
}
