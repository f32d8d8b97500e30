/* SPDX-License-Identifier: GPL-2.0 */
/* V8's tables from offsets in bytecode or in optimized code to positions in the source. */
#ifndef RUNTIME_V8_POSITIONS_H
#define RUNTIME_V8_POSITIONS_H

#include "runtime/v8.h"
#include "runtime/v8_layout.h"

struct v8_positions {
	struct cursor table;
	bool has_two_flags; /* below the offset, and not one in its sign */
	/* Of the entry that was read last. */
	u64 offset; /* plus 1, since a function's entry is at -1 */
	u64 position;
};

static inline struct v8_positions v8_positions_over(struct cursor table,
						    const struct v8_version *version)
{
	return (struct v8_positions){ .table = table,
				      .has_two_flags = version->positions_have_two_flags };
}

/* Each half of a position is stored plus 1, so that 0 is none. */
static inline u32 v8_position_in_source(u64 position)
{
	return position >> 1 & ((1U << 30) - 1);
}

static inline u32 v8_position_inlining(u64 position)
{
	return position >> 31 & 0xffff;
}

static inline u64 v8_position(s32 in_source, s32 inlining)
{
	return (u64)(u16)((u32)inlining + 1) << 31 | (u64)(((u32)in_source + 1) % (1U << 30)) << 1;
}

static inline bool v8_positions_next(struct v8_positions *positions)
{
	u32 step = cursor_leb128(&positions->table, false);
	u64 change = cursor_leb128(&positions->table, false);

	positions->offset += step >> (positions->has_two_flags ? 2 : 1);
	positions->position += change >> 1 ^ -(change & 1);
	return !positions->table.failed;
}

#endif
