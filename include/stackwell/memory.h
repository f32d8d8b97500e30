/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a walk reads the profiled program's memory. It reads aligned words of 8 bytes, and logs each
 * as a cell. A later walk can then prove that nothing it depended on has changed.
 */
#ifndef STACKWELL_MEMORY_H
#define STACKWELL_MEMORY_H

#include <stackwell/env.h>

#define CELL_BYTES 8
#define NO_ADDRESS 1 /* of no block and no cell */

struct cell {
	u64 address;
	union {
		u64 value;
		u32 half[2];
		u8 byte[CELL_BYTES];
	};
};

struct memory {
	struct walk_env *env;
	u64 block; /* the one at hand */
	const u8 *bytes;
	u64 cell_address; /* of *cell, or NO_ADDRESS if the next read must be logged afresh */
	struct cell *cell; /* the latest in the log */
	struct cell *log; /* its entry 0 is not used */
	struct cell *last;
	bool log_overflowed;
};

/* @log has room for @capacity cells, at least 2. */
static inline void memory_init(struct memory *memory, struct walk_env *env, struct cell *log,
			       u32 capacity)
{
	memory->env = env;
	memory->block = NO_ADDRESS;
	memory->cell_address = NO_ADDRESS;
	memory->cell = log;
	memory->log = log;
	memory->last = log + capacity - 1;
	memory->log_overflowed = false;
}

static inline u32 memory_nr_logged(const struct memory *memory)
{
	return memory->cell - memory->log;
}

HOT_INLINE bool memory_select(struct memory *memory, u64 block, u32 wanted)
{
	if (likely(block == memory->block))
		return true;
	memory->bytes = env_block(memory->env, block, wanted);
	memory->block = memory->bytes ? block : NO_ADDRESS;
	return memory->bytes;
}

HOT_INLINE struct cell *memory_next_cell(struct memory *memory)
{
	if (unlikely(memory->cell == memory->last)) {
		memory->log_overflowed = true;
		memory->cell = memory->log;
	}
	return ++memory->cell;
}

/* Another thread may be writing here, so each byte is read once, and used from the log. */
HOT_INLINE const struct cell *memory_cell(struct memory *memory, u64 address)
{
	struct cell *cell = memory->cell;

	address &= ~(u64)(CELL_BYTES - 1);
	if (address == memory->cell_address)
		return cell;
	if (unlikely(!memory_select(memory, BLOCK_OF(address), 1)))
		return NULL;
	cell = memory_next_cell(memory);
	memory->cell_address = address;
	cell->address = address;
	cell->value = load_program_word((const u64 *)(memory->bytes + address % BLOCK_BYTES));
	return cell;
}

/* @size is 4 or 8. A misaligned word counts as unreadable. */
HOT_INLINE bool memory_read(struct memory *memory, u64 address, unsigned int size, u64 *value)
{
	const struct cell *cell;

	if (unlikely(address & (size - 1)))
		return false;
	cell = memory_cell(memory, address);
	if (unlikely(!cell))
		return false;
	*value = size == 8 ? cell->value : cell->half[address / 4 % 2];
	return true;
}

/* Up to 4 bytes of code, the first of them lowest. What cannot be read is 0. */
OUT_OF_LINE u32 memory_read_code(struct memory *memory, u64 address)
{
	u32 code = 0;

	for (int i = 0; i < 4; i++) {
		const struct cell *cell = memory_cell(memory, address + i);

		if (!cell)
			break;
		code |= (u32)cell->byte[(address + i) % CELL_BYTES] << (8 * i);
	}
	return code;
}

#endif
