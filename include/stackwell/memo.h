/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A memo is a thread's last chain, with what its walk depended on. It serves twice: a sample is
 * sent as a change against the chain, and a walk that reaches one of the marked frames needs only
 * to compare the cells to know all the rest. Everything in it is in order from the root.
 */
#ifndef STACKWELL_MEMO_H
#define STACKWELL_MEMO_H

#include <stackwell/step.h>

/* A frame that a later walk can join at. The counts are of it and of the frames nearer the root. */
struct checkpoint {
	struct frame frame;
	u32 words;
	u32 cells;
	u32 markers;
};

/* How many of each there are, or there is room for. */
struct memo_counts {
	u32 words;
	u32 cells;
	u32 checkpoints;
};

struct memo {
	u64 *words; /* frames and markers */
	struct cell *cells;
	struct checkpoint *checkpoints; /* none where the walk cannot be joined */
	u32 *runs; /* the first cell of each run of cells in one block */
	u32 nr_runs;
	struct memo_counts count;
	struct memo_counts room;
	u8 end;
	bool is_scattered; /* its cells are in no runs, and may refer to identities */
};

static inline size_t memo_size(const struct memo_counts *room)
{
	return (size_t)room->words * sizeof(u64) + (size_t)room->cells * sizeof(struct cell) +
	       (size_t)room->checkpoints * sizeof(struct checkpoint) +
	       (room->cells + 1) / 2 * sizeof(u64);
}

/* Makes an empty memo in the memo_size() bytes at @storage. */
static inline void memo_init(struct memo *memo, void *storage, const struct memo_counts *room)
{
	memo->words = storage;
	memo->cells = (struct cell *)(memo->words + room->words);
	memo->checkpoints = (struct checkpoint *)(memo->cells + room->cells);
	memo->runs = (u32 *)(memo->checkpoints + room->checkpoints);
	memo->nr_runs = 0;
	memo->is_scattered = false;
	memo->count = (struct memo_counts){ 0 };
	memo->room = *room;
}

static inline void memo_forget_walk(struct memo *memo)
{
	memo->count.cells = 0;
	memo->count.checkpoints = 0;
	memo->nr_runs = 0;
}

HOT_INLINE bool cell_holds(const struct cell *cell, unsigned long shift)
{
	const u64 *now = (const u64 *)(unsigned long)(cell->address + shift);

	return likely(load_program_word(now) == cell->value);
}

HOT_INLINE bool pair_holds(const struct cell *cell, unsigned long shift)
{
	return cell_holds(cell, shift) && cell_holds(cell + 1, shift);
}

/* This is the cost of depth. */
HOT_INLINE bool cells_hold(const struct cell *cell, u32 count, unsigned long shift)
{
	for (; count >= 8; count -= 8, cell += 8) {
		if (!pair_holds(cell, shift) || !pair_holds(cell + 2, shift) ||
		    !pair_holds(cell + 4, shift) || !pair_holds(cell + 6, shift))
			return false;
	}
	if (count & 4) {
		if (!pair_holds(cell, shift) || !pair_holds(cell + 2, shift))
			return false;
		cell += 4;
	}
	if (count & 2) {
		if (!pair_holds(cell, shift))
			return false;
		cell += 2;
	}
	return !(count & 1) || cell_holds(cell, shift);
}

/* How many of the first @count cells are unchanged, counted from the root. */
OUT_OF_LINE u32 memo_check(const struct memo *memo, struct memory *memory, u32 count)
{
	struct walk_env *env = memory->env;
	const struct cell *cells = memo->cells;
	u32 unchanged = count, run = memo->nr_runs;
	const u32 *runs = memo->runs;

	while (run && runs[run - 1] >= count)
		run--;
	memory->block = NO_ADDRESS;
	/* From the leaf, which is in order of rising address, as pages are best fetched. */
	for (; run; count = runs[--run]) {
		u32 first = runs[run - 1];
		u64 block = BLOCK_OF(cells[first].address);
		const void *bytes = env_block(env, block, run);
		unsigned long shift = (unsigned long)bytes - block;

		if (likely(bytes) && likely(cells_hold(&cells[first], count - first, shift)))
			continue;
		for (unchanged = first;
		     bytes && unchanged + 1 < count && cell_holds(&cells[unchanged], shift);)
			unchanged++;
	}
	return unchanged;
}

#endif
