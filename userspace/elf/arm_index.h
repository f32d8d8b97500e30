/* SPDX-License-Identifier: GPL-2.0 */
/*
 * .ARM.exidx and .ARM.extab, the tables by which exceptions unwind on 32-bit arm. An entry tells
 * the frame that functions have when they make a call, and nothing of their other instructions.
 * Linkers merge equal neighbours, so it does not tell where they begin either.
 */
#ifndef ELF_ARM_INDEX_H
#define ELF_ARM_INDEX_H

#include "elf/file.h"

#define ARM_CORE_REGISTERS 16

struct arm_index {
	struct cursor segment; /* the loaded one that holds both tables */
	u64 segment_address; /* of its position 0 */
	u64 address;
	u64 count;
};

struct arm_frame {
	u8 base; /* the caller's stack pointer is this register + @size */
	s32 size;
	s32 saved[ARM_CORE_REGISTERS]; /* from the caller's stack pointer; or 0 */
};

/* @bytes are all of the file's. If it has no index, the count is 0. */
struct arm_index arm_index_open(Elf *elf, struct cursor bytes);
/* Returns false if the entry for @address refuses to unwind, is damaged, or is no such frame. */
bool arm_index_find(const struct arm_index *index, u64 address, struct arm_frame *frame);

#endif
