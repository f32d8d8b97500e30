/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a recipe, one at a time. The operations are those of enum stackwell_opcode. */
#ifndef RUNTIME_ASSEMBLER_H
#define RUNTIME_ASSEMBLER_H

#include <stackwell/recipe.h>

#include "base/alloc.h"

enum reg {
	ZERO,
	ARGUMENT_1,
	ARGUMENT_2,
	ARGUMENT_3,
	ARGUMENT_4,
	THREAD_POINTER = STACKWELL_RECIPE_THREAD_POINTER,
	BASE = STACKWELL_RECIPE_BASE,
	FIRST_FREE_REGISTER,
};

struct label {
	u32 number;
};

void assemble_entry(enum stackwell_entry entry);
void assemble(enum stackwell_opcode code, u8 a, u8 b, u8 c, u32 target, s64 value);
/* For jumps to a place that comes later. */
struct label label_new(void);
void label_place(struct label label);
/* Jumps to this end the chain. */
struct label label_of_end(enum stackwell_end end);
/* Returns what has been assembled, to be freed, and begins anew. */
struct recipe *assembler_finish(u32 flags);

static inline struct label label_here(void)
{
	struct label label = label_new();

	label_place(label);
	return label;
}

static inline void load_part(u8 to, u8 from, s64 offset, u8 size)
{
	assemble(STACKWELL_OP_LOAD, to, from, size, 0, offset);
}

static inline void load(u8 to, u8 from, s64 offset)
{
	load_part(to, from, offset, sizeof(u64));
}

static inline void try_load(u8 to, u8 from, s64 offset)
{
	assemble(STACKWELL_OP_TRY_LOAD, to, from, sizeof(u64), 0, offset);
}

static inline void try_load_byte(u8 to, u8 from, s64 offset)
{
	assemble(STACKWELL_OP_TRY_LOAD, to, from, 1, 0, offset);
}

/* @to = @from + @value */
static inline void set(u8 to, u8 from, s64 value)
{
	assemble(STACKWELL_OP_ADD, to, from, ZERO, 0, value);
}

static inline void add(u8 to, u8 first, u8 second)
{
	assemble(STACKWELL_OP_ADD, to, first, second, 0, 0);
}

/* @to = @first - @second + @value */
static inline void subtract(u8 to, u8 first, u8 second, s64 value)
{
	assemble(STACKWELL_OP_SUBTRACT, to, first, second, 0, value);
}

static inline void multiply(u8 to, u8 from, s64 factor)
{
	assemble(STACKWELL_OP_MULTIPLY, to, from, 0, 0, factor);
}

static inline void mask(u8 to, u8 from, s64 bits)
{
	assemble(STACKWELL_OP_AND, to, from, 0, 0, bits);
}

static inline void shift_right(u8 to, u8 from, u32 bits)
{
	assemble(STACKWELL_OP_SHIFT_RIGHT, to, from, 0, 0, bits);
}

static inline void shift_left(u8 to, u8 from, u32 bits)
{
	assemble(STACKWELL_OP_SHIFT_LEFT, to, from, 0, 0, bits);
}

static inline void shift_right_by(u8 to, u8 from, u8 count)
{
	assemble(STACKWELL_OP_SHIFT_RIGHT, to, from, count, 0, 0);
}

static inline void shift_left_by(u8 to, u8 from, u8 count)
{
	assemble(STACKWELL_OP_SHIFT_LEFT, to, from, count, 0, 0);
}

static inline void peek(u8 to, u8 from, s64 offset)
{
	assemble(STACKWELL_OP_PEEK, to, from, 0, 0, offset);
}

/* By its DWARF number, or STACKWELL_RECIPE_LINK. */
static inline void read_register(u8 to, u32 number)
{
	assemble(STACKWELL_OP_REGISTER, to, ZERO, 0, 0, number);
}

static inline void forget_loads(void)
{
	assemble(STACKWELL_OP_FORGET, 0, 0, 0, 0, 0);
}

/* These three compare @a with @b + @value. */
static inline void jump_if_equal(u8 a, u8 b, s64 value, struct label to)
{
	assemble(STACKWELL_OP_JUMP_IF_EQUAL, a, b, 0, to.number, value);
}

static inline void jump_if_unequal(u8 a, u8 b, s64 value, struct label to)
{
	assemble(STACKWELL_OP_JUMP_IF_UNEQUAL, a, b, 0, to.number, value);
}

static inline void jump_if_below(u8 a, u8 b, s64 value, struct label to)
{
	assemble(STACKWELL_OP_JUMP_IF_BELOW, a, b, 0, to.number, value);
}

static inline void jump_if_zero(u8 a, struct label to)
{
	jump_if_equal(a, ZERO, 0, to);
}

static inline void jump_unless_zero(u8 a, struct label to)
{
	jump_if_unequal(a, ZERO, 0, to);
}

static inline void jump(struct label to)
{
	jump_if_zero(ZERO, to);
}

static inline void go_on(void)
{
	assemble(STACKWELL_OP_GO_ON, 0, 0, 0, 0, 0);
}

static inline void mix(u8 hash, u8 from)
{
	assemble(STACKWELL_OP_MIX, hash, from, 0, 0, 0);
}

static inline void mix_bytes(u8 hash, u8 from, s64 offset, u8 size)
{
	assemble(STACKWELL_OP_MIX_BYTES, hash, from, size, 0, offset);
}

static inline void emit_frame(u8 object, u8 second_object, u8 position)
{
	assemble(STACKWELL_OP_EMIT, object, second_object, position, 0, 0);
}

/*
 * The frames since the last boundary are a run. @anchor lies in its loop's native frame, or is 0.
 */
static inline void emit_boundary(u8 anchor)
{
	emit_frame(ZERO, ZERO, anchor);
}

static inline void copy_field(u8 tag, u8 from, s64 offset, u8 size)
{
	assemble(STACKWELL_OP_COPY, 0, from, size, tag, offset);
}

static inline void put_field(u8 tag, u8 from, s64 value)
{
	assemble(STACKWELL_OP_PUT, 0, from, 0, tag, value);
}

#endif
