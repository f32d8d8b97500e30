/* SPDX-License-Identifier: GPL-2.0 */
/* How a user frame is made a word of a chain. */
#ifndef STACKWELL_WORDS_H
#define STACKWELL_WORDS_H

#include <stackwell/portable.h>

/* In the chain of a runtime's own frames. */
#define RUNTIME_FRAME_WORDS 2

/* A program can put anything in its program counter, but must not make it look like a file. */
static inline u64 frame_word_of_address(u64 address)
{
	return address < STACKWELL_FRAME_DESCRIBED ? address : 0;
}

static inline u64 frame_word_in_file(u32 file, u64 offset)
{
	return STACKWELL_FRAME_IN_FILE | (u64)file << STACKWELL_FRAME_OFFSET_BITS | offset;
}

#define RUNTIME_OFFSETS (1ULL << STACKWELL_RUNTIME_SP_SHIFT)

static inline u64 frame_word_in_runtime(u32 number, u64 offset)
{
	return STACKWELL_FRAME_IN_RUNTIME | (u64)number << STACKWELL_RUNTIME_NUMBER_SHIFT | offset;
}

#define DESCRIBED_POSITIONS (1ULL << STACKWELL_POSITION_BITS)

static inline u64 frame_word_described(u64 key, u64 position)
{
	return STACKWELL_FRAME_DESCRIBED | (key >> 3 & -DESCRIBED_POSITIONS) |
	       position % DESCRIBED_POSITIONS;
}

static inline bool frame_word_is_described(u64 word)
{
	return word >> 61 == 1;
}

#endif
