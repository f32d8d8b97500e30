/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory for memos. It is handed out in a circle, so an old one may be overwritten: that costs only
 * a full walk and a full record.
 */
#ifndef STACKWELL_MEMO_ARENA_H
#define STACKWELL_MEMO_ARENA_H

#include <stackwell/delta.h>

/* For each slot: its native frames, and its runtime's. */
#define ARENA_MEMOS (2 * STACKWELL_NR_SLOTS)

/* All zeros but for the first two is an empty one. It must have room for the longest chain. */
struct memo_arena {
	u8 *bytes;
	u32 size;
	u32 next_offset;
	struct memo memos[ARENA_MEMOS];
};

/* With room to grow if the arena allows; at the least, for the words. */
static inline struct memo_counts arena_choose_room(const struct memo_arena *arena,
						   struct memo_counts needs)
{
	struct memo_counts roomy = {
		.words = needs.words + needs.words / 4 + 64,
		.cells = needs.cells + needs.cells / 4 + 128,
		.checkpoints = needs.checkpoints + needs.checkpoints / 4 + 2 * DENSE_CHECKPOINTS,
	};

	if (memo_size(&roomy) <= arena->size)
		return roomy;
	return (struct memo_counts){ .words = roomy.words };
}

/* Empties every memo in the way, the caller's own too. */
static inline void *arena_allocate(struct memo_arena *arena, u32 size)
{
	u32 offset = size <= arena->size - arena->next_offset ? arena->next_offset : 0;
	u8 *start = arena->bytes + offset;

	for (struct memo *memo = arena->memos; memo < arena->memos + ARENA_MEMOS; memo++) {
		const u8 *taken = (const u8 *)memo->words;

		if (taken && taken < start + size && start < taken + memo_size(&memo->room))
			*memo = (struct memo){ 0 };
	}
	arena->next_offset = offset + size;
	return start;
}

static inline void memo_copy(struct memo *to, const struct memo *from)
{
	/* A chain can get shorter while it needs more cells. What it keeps is nearest the root. */
	to->count.words = from->count.words < to->room.words ? from->count.words : to->room.words;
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
	to->is_scattered = from->is_scattered;
}

/*
 * Moves the walk's @memo to where memo_update() has room for it. Returns false if what the walk has
 * taken over from it was lost on the way, and then leaves it empty.
 */
OUT_OF_LINE bool arena_grow_memo(struct memo_arena *arena, struct memo *memo, struct walk *walk,
				 struct delta *delta)
{
	struct memo_counts needs = walk_needs(walk), room = arena_choose_room(arena, needs);
	struct memo larger;

	if (!room.cells && needs.words <= memo->room.words)
		return true;
	memo_init(&larger, arena_allocate(arena, memo_size(&room)), &room);
	if (memo->words && walk->joined) {
		size_t joined = walk->joined - memo->checkpoints;

		memo_copy(&larger, memo);
		if (larger.count.checkpoints)
			walk->joined = &larger.checkpoints[joined];
		else
			walk->repeatable = false;
	}
	if (!walk->joined)
		*delta = (struct delta){ .fresh = walk->nr_words };
	*memo = larger;
	return !walk->joined || larger.count.words;
}

#endif
