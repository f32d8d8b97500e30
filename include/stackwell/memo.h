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

	return likely(load_program_word(now) == cell->value[0]) &&
	       likely(load_program_word(now + 1) == cell->value[1]);
}

/* Returns the first cell before @end that has changed, or @end. This is the cost of depth. */
HOT_INLINE const struct cell *cells_first_change(const struct cell *cell, const struct cell *end,
						 unsigned long shift)
{
	for (size_t groups = (end - cell) / 8; groups; groups--, cell += 8) {
		if (!cell_holds(cell, shift) || !cell_holds(cell + 1, shift) ||
		    !cell_holds(cell + 2, shift) || !cell_holds(cell + 3, shift) ||
		    !cell_holds(cell + 4, shift) || !cell_holds(cell + 5, shift) ||
		    !cell_holds(cell + 6, shift) || !cell_holds(cell + 7, shift))
			break;
	}
	while (cell < end && cell_holds(cell, shift))
		cell++;
	return cell;
}

/* How many of the first @count cells are unchanged, counted from the root. */
OUT_OF_LINE u32 memo_check(const struct memo *memo, struct memory *memory, u32 count)
{
	u32 unchanged = count;

	/* From the leaf, which is in order of rising address, as pages are best fetched. */
	for (u32 run = memo->nr_runs; run--;) {
		u32 first = memo->runs[run];
		const struct cell *cell = &memo->cells[first];
		u64 block = BLOCK_OF(cell->address);

		if (first >= count)
			continue;
		if (memory_select(memory, block, run + 1))
			cell = cells_first_change(cell, &memo->cells[count],
						  (unsigned long)memory->bytes - block);
		if (cell != &memo->cells[count])
			unchanged = cell - memo->cells;
		count = first;
	}
	return unchanged;
}

#endif
