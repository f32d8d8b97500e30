/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of V8's recipe share. */
#ifndef RUNTIME_V8_RECIPE_H
#define RUNTIME_V8_RECIPE_H

#include "runtime/assembler.h"
#include "runtime/v8.h"
#include "runtime/v8_layout.h"

/* A pointer to an object is its address plus this. A small integer is in the high half. */
#define V8_TAG 1
#define V8_WORD 8
#define V8_ARRAY_LENGTH 8
#define V8_ARRAY_DATA 16
#define V8_CODE_KINDS 0xf
#define V8_CHANGING label_of_end(STACKWELL_END_RUNTIME_CHANGING)

/* Any of the functions here may change this register. */
#define V8_SCRATCH (STACKWELL_RECIPE_REGISTERS - 1)

static inline void v8_load(u8 to, u8 object, s64 member)
{
	load(to, object, member - V8_TAG);
}

static inline void v8_load_u32(u8 to, u8 object, s64 member)
{
	load_part(to, object, member - V8_TAG, sizeof(u32));
}

static inline void v8_load_integer(u8 to, u8 object, s64 member)
{
	v8_load_u32(to, object, member + (s64)sizeof(u32));
}

/*
 * Gives ~0 for what is no object. The collector leaves a moved object as it was until nothing
 * points to it, but for an untagged address of the copy in place of its map.
 */
static inline void v8_load_type(const struct v8_layout *layout, u8 to, u8 object)
{
	struct label has_map = label_new(), done = label_new();

	try_load(to, object, -V8_TAG);
	mask(V8_SCRATCH, to, V8_TAG);
	jump_unless_zero(V8_SCRATCH, has_map);
	try_load(to, to, 0);
	jump_unless_zero(to, has_map);
	set(to, ZERO, -1);
	jump(done);
	label_place(has_map);
	assemble(STACKWELL_OP_TRY_LOAD, to, to, sizeof(u16), 0, layout->map_type - V8_TAG);
	label_place(done);
}

/* Each of these two goes on from ENTRY_IDENTIFY, and ends the run. */
void v8_identify_site(const struct v8_layout *layout);
void v8_identify_object(const struct v8_layout *layout, u8 kind);
/* These are whole entries. */
void v8_step(const struct v8_layout *layout);
void v8_describe(const struct v8_layout *layout);

#endif
