// SPDX-License-Identifier: GPL-2.0
#include "unwind/arm_decode.h"

#include "unwind/arm_operations.h"
#include "unwind/thumb_decode.h"

#define MOV_LR_PC 0xe1a0e00f

enum {
	OPCODE_SUB = 2,
	OPCODE_ADD = 4,
	OPCODE_MOV = 13,
	OPCODE_MVN = 15
};

static u32 modified_constant(u32 code)
{
	return arm_rotate_right((u8)code, 2 * code_field(code, 8, 4));
}

static void compute(const struct arm_decoding *at, u32 code)
{
	u8 opcode = code_field(code, 21, 4), from = code_field(code, 16, 4);
	u8 to = code_field(code, 12, 4), other = code % 16;
	bool has_constant = code_bit(code, 25), is_plain = !has_constant && !(code & 0xff0);
	u32 constant = modified_constant(code);

	if (opcode / 4 == 2) /* comparisons */
		return;
	if (has_constant && (opcode == OPCODE_ADD || opcode == OPCODE_SUB))
		arm_add(at, to, from, (s32)(opcode == OPCODE_ADD ? constant : -constant));
	else if (has_constant && (opcode == OPCODE_MOV || opcode == OPCODE_MVN) && to != ARM_PC)
		link_operate(at->found, LINK_SET, to, 0,
			     (s32)(opcode == OPCODE_MOV ? constant : ~constant));
	else if (is_plain && (opcode == OPCODE_ADD || opcode == OPCODE_SUB))
		arm_combine(at, opcode == OPCODE_ADD ? LINK_SUM : LINK_DIFFERENCE, to, from, other);
	else if (is_plain && opcode == OPCODE_MOV)
		arm_add(at, to, other, 0);
	else
		arm_write(at, to);
}

static struct arm_access access_of(u32 code, u32 offset)
{
	return (struct arm_access){
		.is_load = code_bit(code, 20),
		.first = code_field(code, 12, 4),
		.second = code_field(code, 12, 4) | 1,
		.base = code_field(code, 16, 4),
		.is_post_indexed = !code_bit(code, 24),
		.writes_back = !code_bit(code, 24) || code_bit(code, 21),
		.offset = code_bit(code, 23) ? (s32)offset : -(s32)offset,
	};
}

/* Halves, signed bytes, and pairs of words. */
static void access_unusual_size(const struct arm_decoding *at, u32 code)
{
	struct arm_access access = access_of(code, (code >> 4 & 0xf0) | code % 16);

	access.has_offset = code_bit(code, 22);
	access.size = 2;
	if (!access.is_load && code_bit(code, 6)) {
		access.is_load = !code_bit(code, 5);
		access.size = 8;
	}
	arm_access(at, access);
}

/* The number of cases that a comparison with a constant, just before, allows. */
static u32 limit_of_index(const struct arm_decoding *at, u8 index)
{
	u32 before = code_bytes_at(at->code, at->address - 4);

	return before >> 16 == (0xe350U | index) ? modified_constant(before) + 1 : ~0U;
}

static void access_word_or_byte(const struct arm_decoding *at, u32 code)
{
	struct arm_access access = access_of(code, code_field(code, 0, 12));

	access.has_offset = !code_bit(code, 25);
	access.size = code_bit(code, 22) ? 1 : 4;
	if ((code & 0x0ffffff0) == 0x079ff100) /* ldr pc, [pc, index, lsl #2] */
		arm_switch(at, ARM_TABLE_ADDRESSES, at->pc, limit_of_index(at, code % 16));
	else
		arm_access(at, access);
}

/* Multiplications have their result where others have their first operand. */
static void multiply(const struct arm_decoding *at, u32 code, bool is_long)
{
	at->found->written = 1U << code_field(code, 16, 4);
	if (is_long)
		at->found->written |= 1U << code_field(code, 12, 4);
}

/* What is encoded as a comparison that sets no flags. */
static void miscellaneous(const struct arm_decoding *at, u32 code)
{
	u8 to = code_field(code, 12, 4);
	u32 half = (code >> 4 & 0xf000) | code_field(code, 0, 12);

	if ((code & 0x0ffffff0) == 0x012fff10) /* bx */
		arm_add(at, ARM_PC, code % 16, 0);
	else if ((code & 0x0ffffff0) == 0x012fff30) /* blx */
		at->found->flow = LINK_CALLS;
	else if ((code & 0x0ff000f0) == 0x01200070) /* bkpt */
		at->found->flow = LINK_TRAPS;
	else if ((code & 0x0ff00000) == 0x03000000) /* movw */
		link_operate(at->found, LINK_SET, to, 0, half);
	else if ((code & 0x0ff00000) == 0x03400000) /* movt, which follows a movw */
		link_operate(at->found, LINK_OR, to, to, (s32)(half << 16));
	else if ((code & 0x02000090) == 0x80)
		multiply(at, code, code_field(code, 21, 2) == 2);
	else if (to != ARM_PC) /* which hints and msr have there */
		arm_write(at, to);
}

static void compute_or_other(const struct arm_decoding *at, u32 code)
{
	u32 to = code_field(code, 12, 4);

	if ((code & 0x0f0000f0) == 0x00000090)
		multiply(at, code, code_bit(code, 23) || code_field(code, 21, 3) == 2);
	else if ((code & 0x0ff000f0) == 0x01b00090) /* ldrexd */
		at->found->written = 3U << to;
	else if ((code & 0x0f0000f0) == 0x01000090) /* other exclusive accesses, and stl */
		at->found->written = 1U << to;
	else if ((code & 0x02000090) == 0x00000090)
		access_unusual_size(at, code);
	else if ((code & 0x01900000) == 0x01000000)
		miscellaneous(at, code);
	else
		compute(at, code);
}

static void media(const struct arm_decoding *at, u32 code)
{
	if ((code & 0x0ff000f0) == 0x07f000f0) /* udf */
		at->found->flow = LINK_TRAPS;
	else if (code_field(code, 23, 2) == 2 || code_field(code, 20, 5) == 0x18)
		multiply(at, code, code_field(code, 20, 3) == 4);
	else
		at->found->written = 1U << code_field(code, 12, 4);
}

static void branch(const struct arm_decoding *at, u32 code, enum link_flow flow)
{
	at->found->flow = flow;
	at->found->target = at->pc + 4LL * code_signed(code, 24);
}

static void unconditional(const struct arm_decoding *at, u32 code)
{
	u8 form = code_field(code, 24, 4);

	if (form / 2 == 5) { /* blx */
		branch(at, code, LINK_CALLS);
		at->found->target += 2ULL * code_bit(code, 24);
		at->found->target_encoding = ENCODING_THUMB;
	} else if (form == 4 && !code_bit(code, 20)) { /* vld1 and its kin */
		if (code % 16 != ARM_PC)
			arm_write(at, code_field(code, 16, 4));
	} else if (form == 0 || form == 8 || form == 9 || form == 15) {
		at->found->flow = LINK_INVALID;
	}
}

static void conditional(const struct arm_decoding *at, u32 code)
{
	u8 form = code_field(code, 24, 4);

	at->found->condition = arm_condition(code >> 28);
	if (form < 4)
		compute_or_other(at, code);
	else if (form < 6 || (form < 8 && !code_bit(code, 4)))
		access_word_or_byte(at, code);
	else if (form < 8)
		media(at, code);
	else if (form < 10)
		arm_access_many(at, code);
	else if (form < 12)
		branch(at, code, form == 10 ? LINK_JUMPS : LINK_CALLS);
	else if (form < 15)
		arm_coprocessor(at, code);
	else /* svc */
		arm_write(at, 0);
}

static void decode(const struct code_bytes *code, struct link_place place,
		   struct link_instruction *found)
{
	const struct arm_decoding at = { code, place.address, place.address + 8, found };
	u32 word;

	if (place.encoding == ENCODING_THUMB) {
		thumb_decode(code, place, found);
		return;
	}
	word = code_bytes_at(code, place.address);
	found->length = 4;
	found->is_padding = !word || word == 0xe320f000 || word == 0xe1a00000;
	if (!word)
		found->flow = LINK_INVALID;
	else if (word >> 28 == 15)
		unconditional(&at, word);
	else
		conditional(&at, word);
	/* Before there was blx, a call by register took two instructions. */
	if (found->flow == LINK_JUMPS_ANYWHERE &&
	    (u32)code_bytes_at(code, place.address - 4) << 4 == MOV_LR_PC << 4)
		found->flow = LINK_CALLS;
}

const struct link_decoder arm_decoder = {
	.isa = &isa_arm,
	.preserved = 0x2ff0, /* r4 to r11, and sp */
	.nr_encodings = 2,
	.encodings = { [ENCODING_ARM] = { .alignment = 4, .frame_pointer = 11 },
		       [ENCODING_THUMB] = { .alignment = 2, .frame_pointer = 7 } },
	.decode = decode,
	.case_target = arm_case_target,
};
