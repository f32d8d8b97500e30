/* SPDX-License-Identifier: GPL-2.0 */
/* A finished walk as a change against its memo, and the memo brought up to date. */
#ifndef STACKWELL_DELTA_H
#define STACKWELL_DELTA_H

#include <stackwell/walk.h>

/* The chain is the walk's first @fresh words, and then the memo's @keep root-most ones. */
struct delta {
	u32 fresh;
	u32 keep;
};

static inline struct delta walk_delta(const struct walk *walk)
{
	struct delta delta = { walk->nr_words, walk->joined ? walk->joined->words : 0 };
	const struct memo *memo = walk->memo;

	while (memo && delta.fresh && delta.keep < memo->count.words &&
	       memo->words[delta.keep] == walk->words[delta.fresh - 1]) {
		delta.keep++;
		delta.fresh--;
	}
	return delta;
}

/*
 * Writes the chain from the leaf on, but for the memo's @keep root-most words. Returns the count.
 */
static inline u32 delta_write_words(u64 *to, const struct walk *walk, struct delta delta, u32 keep)
{
	const u64 *from = walk->words, *end = from + delta.fresh;

	for (; end - from >= 4; to += 4, from += 4) {
		to[0] = from[0];
		to[1] = from[1];
		to[2] = from[2];
		to[3] = from[3];
	}
	while (from < end)
		*to++ = *from++;
	for (u32 i = delta.keep; i > keep;)
		*to++ = walk->memo->words[--i];
	return delta.fresh + delta.keep - keep;
}

/* The room that a memo needs for this walk. */
static inline struct memo_counts walk_needs(const struct walk *walk)
{
	const struct checkpoint *joined = walk->joined;
	struct memo_counts needs = { .words = walk->nr_words + (joined ? joined->words : 0) };

	if (!walk->repeatable)
		return needs;
	needs.cells = memory_nr_logged(&walk->unwinder.memory) + (joined ? joined->cells : 0);
	needs.checkpoints =
		walk->nr_checkpoints + (joined ? joined - walk->memo->checkpoints + 1 : 0);
	return needs;
}

static inline bool memo_has_room(const struct memo *memo, const struct memo_counts *needs)
{
	return needs->words <= memo->room.words && needs->cells <= memo->room.cells &&
	       needs->checkpoints <= memo->room.checkpoints;
}

static inline void memo_append_cells(struct memo *memo, const struct memory *memory, u32 kept)
{
	const struct cell *log = memory->log;
	struct cell *to = &memo->cells[kept];
	u64 block = kept ? BLOCK_OF(to[-1].address) : NO_ADDRESS;
	u32 runs = memo->nr_runs;

	while (runs && memo->runs[runs - 1] >= kept)
		runs--;
	for (const struct cell *from = memory->cell; from > log; from--, to++) {
		u64 address = from->address;

		if (unlikely(BLOCK_OF(address) != block)) {
			block = BLOCK_OF(address);
			memo->runs[runs++] = to - memo->cells;
		}
		to->address = address;
		to->value = from->value;
	}
	memo->count.cells = to - memo->cells;
	memo->nr_runs = runs;
}

static inline void memo_append_scattered_cells(struct memo *memo, const struct memory *memory,
					       u32 kept)
{
	struct cell *to = &memo->cells[kept];

	for (const struct cell *from = memory->cell, *log = memory->log; from > log;)
		*to++ = *from--;
	memo->count.cells = to - memo->cells;
	memo->nr_runs = 0;
}

/*
 * Makes @memo hold the chain of @walk, and its log too if there is room. It must have room for
 * the words, and be the walk's own memo unless nothing is kept and nothing was joined.
 */
static inline void memo_update(struct memo *memo, const struct walk *walk, struct delta delta)
{
	struct memo_counts needs = walk_needs(walk);
	const struct checkpoint *joined = walk->joined;
	u32 markers = walk->nr_markers + (joined ? joined->markers : 0);
	struct checkpoint *checkpoint =
		joined ? &memo->checkpoints[joined - memo->checkpoints + 1] : memo->checkpoints;
	u64 *word = &memo->words[delta.keep];

	for (const u64 *from = walk->words + delta.fresh, *leaf = walk->words; from > leaf;)
		*word++ = *--from;
	memo->count.words = delta.keep + delta.fresh;
	memo->end = walk->end;
	if (!walk->repeatable || !memo_has_room(memo, &needs)) {
		memo_forget_walk(memo);
		return;
	}

	memo->is_scattered = walk->is_scattered || (joined && memo->is_scattered);
	if (memo->is_scattered)
		memo_append_scattered_cells(memo, &walk->unwinder.memory,
					    joined ? joined->cells : 0);
	else
		memo_append_cells(memo, &walk->unwinder.memory, joined ? joined->cells : 0);
	for (u32 i = walk->nr_checkpoints; i--; checkpoint++) {
		const struct passed_frame *passed = &walk->checkpoints[i];

		checkpoint->frame = passed->frame;
		checkpoint->words = memo->count.words - passed->words_before;
		checkpoint->cells = memo->count.cells - passed->cells_before;
		checkpoint->markers = markers - passed->markers_before;
	}
	memo->count.checkpoints = checkpoint - memo->checkpoints;
}

#endif
