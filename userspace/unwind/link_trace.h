/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules for code without call frame information, on machines whose calls leave the return address
 * in a register. They come from following each path through the code. A machine supplies a
 * decoder, which says what one instruction does and knows nothing of frames.
 *
 * Registers have their DWARF numbers, below 32. Those that matter are the stack pointer, the link
 * register, the frame pointers, and whatever their values pass through.
 */
#ifndef UNWIND_LINK_TRACE_H
#define UNWIND_LINK_TRACE_H

#include <stackwell/isa.h>

#include "unwind/canvas.h"

#define LINK_MAX_OPERATIONS 4
#define LINK_MAX_ENCODINGS 2
/* A condition of which no more is known. Others are higher, and c ^ 1 is the opposite of c. */
#define LINK_SOMETIMES 2

enum link_operation_kind {
	LINK_SET, /* to = value */
	LINK_SET_ADDRESS, /* to = the address @value of this file; what is loaded there is data */
	LINK_ADD, /* to = from + value; with 0, a move */
	LINK_OR, /* to = from | value */
	LINK_SUM, /* to = from + the register @value */
	LINK_DIFFERENCE, /* to = from - the register @value */
	/*
	 * @to is a set of registers, which have a whole word each from the address from + value up.
	 */
	LINK_LOAD,
	LINK_STORE,
};

struct link_operation {
	u8 kind;
	u8 from;
	u32 to;
	s64 value;
};

enum link_flow {
	LINK_GOES_ON,
	LINK_CALLS, /* @target, or 0 if unknown. The tracer finds out whether it returns. */
	LINK_JUMPS, /* to @target */
	LINK_RETURNS, /* to @jump_register, in a way that nothing but a return uses */
	LINK_LEAVES, /* to @jump_register, which by convention holds another function */
	LINK_JUMPS_ANYWHERE, /* to @jump_register: a tail call, or a table that is not understood */
	LINK_SWITCHES, /* to one of @nr_cases places; the table is at @target */
	LINK_TRAPS,
	LINK_INVALID, /* no compiler emits it, so this is not code */
};

struct link_place {
	u64 address;
	u8 encoding; /* such as Thumb; 0 on a machine that has one */
	u8 context; /* the decoder's own, from the instruction before; 0 after a jump or a call */
};

/* All zeros, but for the length, is an instruction that does nothing of interest. */
struct link_instruction {
	u8 length; /* without the delay slot */
	u8 flow;
	u8 condition; /* 0, or what it depends on: if that fails, it only leads on to the next */
	u8 next_context;
	bool is_padding;
	/* It skips a table. If that cannot happen, compilers leave it pointing anywhere. */
	bool guards_table;
	/* The next instruction runs before the flow takes effect, whatever the condition. */
	bool has_delay_slot;
	bool is_likely; /* ... or only if the condition holds */

	/* The operations run in order. Then @written, a set of registers, get unknown values. */
	u8 nr_operations;
	struct link_operation operations[LINK_MAX_OPERATIONS];
	u32 written;

	u8 jump_register; /* it is read after the operations, and before the delay slot */
	u8 target_encoding;
	u64 target;
	u32 nr_cases;
	u8 table_form; /* the decoder's own */

	/* Constants among the code that it reads: a literal, or its table. */
	u64 data;
	u32 data_size;
};

struct link_encoding {
	u8 alignment; /* of instructions: 2 or 4 */
	u8 frame_pointer; /* of functions that move their stack pointer freely: isa->fp or ->aux */
};

struct link_decoder {
	const struct isa *isa;
	u32 preserved; /* the registers that a call leaves alone, the stack pointer among them */
	u8 nr_encodings;
	/*
	 * Unknown code is tried in this order, so the one that is hardest to mistake comes first.
	 */
	struct link_encoding encodings[LINK_MAX_ENCODINGS];

	/* @code is all of the section, and may be anything. @found comes as zeros. */
	void (*decode)(const struct code_bytes *code, struct link_place place,
		       struct link_instruction *found);
	/*
	 * Where an instruction that LINK_SWITCHES leads, in its own encoding. Else it may be NULL.
	 */
	u64 (*case_target)(const struct code_bytes *code, const struct link_instruction *jump,
			   u32 number);
};

static inline void link_operate(struct link_instruction *found, enum link_operation_kind kind,
				u32 to, u8 from, s64 value)
{
	found->operations[found->nr_operations++] =
		(struct link_operation){ kind, from, to, value };
}

/* Paints what it can prove of @gap, which lies in canvas->region, and leaves the rest as it is. */
void link_trace_paint(const struct link_decoder *decoder, const struct code_bytes *gap,
		      struct canvas *canvas);

/* What a file says of the frame that the function at an address has during its calls. */
struct link_hints {
	const void *context;
	bool (*rule_at_calls)(const void *context, u64 address, struct stackwell_rule *rule);
};

/* The same, and also code that no known path leads to, such as a handler of exceptions. */
void link_trace_paint_with_hints(const struct link_decoder *decoder, const struct code_bytes *gap,
				 const struct link_hints *hints, struct canvas *canvas);

#endif
