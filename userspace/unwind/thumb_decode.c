// SPDX-License-Identifier: GPL-2.0
#include "unwind/thumb_decode.h"

#include "unwind/arm_decode.h"
#include "unwind/arm_operations.h"

/* The bits of arm_access_many()'s argument that make it one of these. */
#define PUSH 0x092d0000
#define POP 0x08bd0000
#define UPWARDS_WITH_WRITE_BACK 0x08a00000

#define HIGHER 8 /* a condition */

enum {
	OPCODE_ORR = 2,
	OPCODE_ORN = 3,
	OPCODE_ADD = 8,
	OPCODE_SUB = 13
};

static u16 half_at(const struct arm_decoding *at, s32 distance)
{
	return code_bytes_at(at->code, at->address + distance);
}

/* An instruction of two halves, the first of them high. */
static u32 pair_at(const struct arm_decoding *at, s32 distance)
{
	return arm_rotate_right(code_bytes_at(at->code, at->address + distance), 16);
}

static void branch(const struct arm_decoding *at, enum link_flow flow, s32 distance)
{
	at->found->flow = flow;
	at->found->target = at->address + 4 + distance;
}

static u32 plain_constant(u32 code)
{
	return (code >> 15 & 0x800) | (code >> 4 & 0x700) | (u8)code;
}

static u32 modified_constant(u32 code)
{
	static const u32 patterns[] = { 1, 0x00010001, 0x01000100, 0x01010101 };
	u32 bits = plain_constant(code);

	if (bits < 0x400)
		return (u8)bits * patterns[bits >> 8];
	return arm_rotate_right(0x80 | bits % 0x80, bits >> 7);
}

/* The number of cases that a comparison and a bhi, which end at @distance, allow. */
static u32 limit_of_index(const struct arm_decoding *at, s32 distance, u8 index)
{
	if (half_at(at, distance - 2) >> 8 == 0xd8)
		distance -= 2;
	else if ((pair_at(at, distance - 4) & 0xfbc0d000) == 0xf2008000)
		distance -= 4;
	else
		return ~0U;
	if ((pair_at(at, distance - 4) & 0xfbff8f00) == (0xf1b00f00 | index << 16))
		return modified_constant(pair_at(at, distance - 4)) + 1;
	if (index < 8 && half_at(at, distance - 2) >> 8 == (0x28 | index))
		return (u8)half_at(at, distance - 2) + 1;
	return ~0U;
}

/*
 * Where tbh does not reach, GCC has an adr of the table, @distance from here, and then
 * ldr.w ..., [@base, index, lsl #2]. The table is at the next word after the jump.
 */
static bool switch_by_words(const struct arm_decoding *at, s32 distance, u8 base,
			    enum arm_table_form form)
{
	u64 table = (at->address + at->found->length + 3) & ~3ULL;
	u32 load = pair_at(at, distance);

	if ((load & 0xffff0ff0) != (0xf8500020 | base << 16))
		return false;
	if (base < 8 && half_at(at, distance - 2) >> 8 == (0xa0 | base))
		distance -= 2;
	else if ((pair_at(at, distance - 4) & 0xffffff00) == (0xf20f0000 | base << 8))
		distance -= 4;
	else
		return false;
	arm_switch(at, form, table, limit_of_index(at, distance, load % 16));
	return true;
}

/* tbb, tbh, or what switch_by_words() looks for. */
static bool begins_switch(const struct arm_decoding *at, s32 distance)
{
	return half_at(at, distance) == 0xe8df ||
	       (half_at(at, distance) >> 11 == 0x14 &&
		(pair_at(at, distance + 2) & 0xfff00ff0) == 0xf8500020);
}

/* add, cmp, mov, bx and blx, which can name any register. */
static void short_with_high_registers(const struct arm_decoding *at, u16 code)
{
	u8 to = (code >> 4 & 8) | code % 8, from = code_field(code, 3, 4);
	u8 opcode = code_field(code, 8, 2);

	if (opcode == 0) {
		arm_combine(at, LINK_SUM, to, to, from);
	} else if (opcode == 2) {
		arm_add(at, to, from, 0);
	} else if (opcode == 1) {
		return;
	} else if (code % 8) {
		at->found->flow = LINK_INVALID;
	} else if (to) {
		at->found->flow = LINK_CALLS;
	} else if (from == ARM_PC) {
		branch(at, LINK_JUMPS, 0);
		at->found->target_encoding = ENCODING_ARM;
	} else if (!switch_by_words(at, -6, from, ARM_TABLE_DISTANCES)) {
		arm_add(at, ARM_PC, from, 0);
	}
}

static void short_miscellaneous(const struct arm_decoding *at, u16 code)
{
	struct link_instruction *found = at->found;
	u8 form = code_field(code, 8, 4);

	if (form == 0) {
		arm_add(at, ARM_SP, ARM_SP, (code_bit(code, 7) ? -4 : 4) * (code % 128));
	} else if ((form & 5) == 1) { /* cbz, cbnz */
		branch(at, LINK_JUMPS, (code >> 3 & 0x40) | (code >> 2 & 0x3e));
		found->condition = LINK_SOMETIMES;
	} else if (form == 2 || form == 10) { /* extensions and reversals */
		arm_write(at, code % 8);
	} else if (form / 2 == 2) {
		arm_access_many(at, PUSH | form % 2 << ARM_LR | (u8)code);
	} else if (form / 2 == 6) {
		arm_access_many(at, POP | form % 2 << ARM_PC | (u8)code);
	} else if (form == 14) { /* bkpt */
		found->flow = LINK_TRAPS;
	} else if (form == 15 && code % 16) { /* it, which keeps paths apart as its block does */
		found->next_context = code;
		found->condition = arm_condition(code_field(code, 4, 4));
	} else if (form != 15 && form != 6) {
		found->flow = LINK_INVALID;
	}
}

static void short_access(const struct arm_decoding *at, u16 code, u8 number, u8 base, u32 words)
{
	arm_access(at, (struct arm_access){ .is_load = code_bit(code, 11),
					    .size = 4,
					    .first = number,
					    .base = base,
					    .has_offset = true,
					    .offset = 4 * (s32)words });
}

static void short_conditional(const struct arm_decoding *at, u16 code)
{
	u8 condition = code_field(code, 8, 4);

	if (condition == 14) { /* udf */
		at->found->flow = LINK_TRAPS;
	} else if (condition == 15) { /* svc */
		arm_write(at, 0);
	} else {
		branch(at, LINK_JUMPS, 2 * code_signed(code, 8));
		at->found->condition = arm_condition(condition);
	}
}

static void decode_short(const struct arm_decoding *at, u16 code)
{
	u8 low = code % 8, middle = code_field(code, 3, 3), high = code_field(code, 8, 3);
	s32 small = (s32)code_field(code, 6, 3), byte = (u8)code;
	u8 opcode = code_field(code, 6, 4);

	switch (code >> 8) {
	case 0x00 ... 0x1b: /* shifts and sums; by 0 it is a move */
		if (code < 0x40)
			arm_add(at, low, middle, 0);
		else
			arm_write(at, low);
		break;
	case 0x1c ... 0x1f:
		arm_add(at, low, middle, code_bit(code, 9) ? -small : small);
		break;
	case 0x20 ... 0x27:
		link_operate(at->found, LINK_SET, high, 0, byte);
		break;
	case 0x30 ... 0x3f:
		arm_add(at, high, high, code_bit(code, 11) ? -byte : byte);
		break;
	case 0x40 ... 0x43: /* all but tst, cmp and cmn */
		if (opcode != 8 && opcode != 10 && opcode != 11)
			arm_write(at, low);
		break;
	case 0x44 ... 0x47:
		short_with_high_registers(at, code);
		break;
	case 0x48 ... 0x4f:
		short_access(at, code, high, ARM_PC, byte);
		break;
	case 0x56 ... 0x5f: /* loads by an index, and of less than a word */
	case 0x78 ... 0x7f:
	case 0x88 ... 0x8f:
		arm_write(at, low);
		break;
	case 0x60 ... 0x6f:
		short_access(at, code, low, middle, code_field(code, 6, 5));
		break;
	case 0x90 ... 0x9f:
		short_access(at, code, high, ARM_SP, byte);
		break;
	case 0xa0 ... 0xaf:
		arm_add(at, high, code_bit(code, 11) ? ARM_SP : ARM_PC, 4 * byte);
		break;
	case 0xb0 ... 0xbf:
		short_miscellaneous(at, code);
		break;
	case 0xc0 ... 0xcf:
		arm_access_many(at, UPWARDS_WITH_WRITE_BACK | code_bit(code, 11) << 20 |
					    high << 16 | byte);
		break;
	case 0xd0 ... 0xdf:
		short_conditional(at, code);
		break;
	case 0xe0 ... 0xe7:
		branch(at, LINK_JUMPS, 2 * code_signed(code, 11));
		break;
	default:
		break;
	}
}

/* The program counter as a result stands for none, as in a comparison. */
static void write_result(const struct arm_decoding *at, u8 number)
{
	if (number != ARM_PC)
		arm_write(at, number);
}

static void long_pair_or_table(const struct arm_decoding *at, u32 code)
{
	u8 first = code_field(code, 12, 4), second = code_field(code, 8, 4);

	if (code_bit(code, 24) || code_bit(code, 21)) {
		arm_access(at, (struct arm_access){ .is_load = code_bit(code, 20),
						    .size = 8,
						    .first = first,
						    .second = second,
						    .base = code_field(code, 16, 4),
						    .has_offset = true,
						    .is_post_indexed = !code_bit(code, 24),
						    .writes_back = code_bit(code, 21),
						    .offset = (code_bit(code, 23) ? 4 : -4) *
							      (s32)(u8)code });
	} else if ((code & 0xffffffe0) == 0xe8dff000) {
		arm_switch(at, code_bit(code, 4) ? ARM_TABLE_HALVES : ARM_TABLE_BYTES,
			   at->address + 4, limit_of_index(at, 0, code % 16));
	} else if ((code & 0xfff0ffe0) == 0xe8d0f000) { /* whose table is elsewhere */
		arm_write(at, ARM_PC);
	} else if (code_bit(code, 20)) { /* exclusive loads */
		write_result(at, first);
		write_result(at, second);
	} else { /* the status of an exclusive store */
		write_result(at, code_bit(code, 23) ? code % 16 : second);
	}
}

static void long_compute(const struct arm_decoding *at, u32 code, bool has_constant)
{
	u8 opcode = code_field(code, 21, 4), from = code_field(code, 16, 4);
	u8 to = code_field(code, 8, 4), other = code % 16;
	bool is_plain = !has_constant && !(code & 0x70f0);
	bool is_sum = opcode == OPCODE_ADD || opcode == OPCODE_SUB;
	u32 constant = modified_constant(code);

	if (to == ARM_PC)
		return;
	if (has_constant && is_sum)
		arm_add(at, to, from, (s32)(opcode == OPCODE_ADD ? constant : -constant));
	else if (has_constant && from == ARM_PC)
		link_operate(at->found, LINK_SET, to, 0,
			     (s32)(opcode == OPCODE_ORN ? ~constant : constant));
	else if (is_plain && is_sum)
		arm_combine(at, opcode == OPCODE_ADD ? LINK_SUM : LINK_DIFFERENCE, to, from, other);
	else if (is_plain && opcode == OPCODE_ORR && from == ARM_PC)
		arm_add(at, to, other, 0);
	else
		arm_write(at, to);
}

static void long_plain_constant(const struct arm_decoding *at, u32 code)
{
	u8 opcode = code_field(code, 20, 5), from = code_field(code, 16, 4);
	u8 to = code_field(code, 8, 4);
	u32 constant = plain_constant(code), half = from << 12 | constant;

	if (to == ARM_PC || opcode % 2)
		at->found->flow = LINK_INVALID;
	else if (opcode == 0 || opcode == 10) /* addw, subw */
		arm_add(at, to, from, (s32)(opcode ? -constant : constant));
	else if (opcode == 4) /* movw */
		link_operate(at->found, LINK_SET, to, 0, half);
	else if (opcode == 12) /* movt, which follows a movw */
		link_operate(at->found, LINK_OR, to, to, (s32)(half << 16));
	else
		arm_write(at, to);
}

static void long_branch_or_control(const struct arm_decoding *at, u32 code)
{
	u32 sign = code_bit(code, 26), j1 = code_bit(code, 13), j2 = code_bit(code, 11);
	u32 low = code_field(code, 0, 11), condition = code_field(code, 22, 4);
	u32 far = sign << 23 | (j1 == sign) << 22 | (j2 == sign) << 21 |
		  code_field(code, 16, 10) << 11 | low;
	u32 near = sign << 19 | j2 << 18 | j1 << 17 | code_field(code, 16, 6) << 11 | low;

	if (code_bit(code, 12)) {
		branch(at, code_bit(code, 14) ? LINK_CALLS : LINK_JUMPS, 2 * code_signed(far, 24));
	} else if (code_bit(code, 14)) { /* blx */
		branch(at, code % 2 ? LINK_INVALID : LINK_CALLS, 2 * code_signed(far, 24));
		at->found->target &= ~3ULL;
		at->found->target_encoding = ENCODING_ARM;
	} else if (condition < 14) {
		branch(at, LINK_JUMPS, 2 * code_signed(near, 20));
		at->found->condition = arm_condition(condition);
	} else if (sign) { /* udf */
		at->found->flow = LINK_TRAPS;
	} else if (code_field(code, 21, 4) == 15) { /* mrs */
		write_result(at, code_field(code, 8, 4));
	}
}

static void long_access(const struct arm_decoding *at, u32 code)
{
	struct arm_access access = { .is_load = code_bit(code, 20),
				     .size = 1 << code_field(code, 21, 2),
				     .first = code_field(code, 12, 4),
				     .base = code_field(code, 16, 4),
				     .has_offset = true,
				     .offset = (s32)code_field(code, 0, 12) };

	if (access.base == ARM_PC && !code_bit(code, 23)) {
		access.offset = -access.offset;
	} else if (!code_bit(code, 23)) {
		access.has_offset = code_bit(code, 11);
		access.is_post_indexed = access.has_offset && !code_bit(code, 10);
		access.writes_back = access.has_offset && code_bit(code, 8);
		access.offset = code_bit(code, 9) ? (u8)code : -(u8)code;
	}
	if (code_bit(code, 24) && !access.is_load) { /* vld1 and its kin */
		if (code % 16 != ARM_PC)
			write_result(at, access.base);
	} else if (access.size == 8 || (!access.has_offset && code_field(code, 6, 5))) {
		at->found->flow = LINK_INVALID;
	} else if (access.first != ARM_PC ||
		   (access.size == 4 && /* with less it is a prefetch */
		    !switch_by_words(at, 0, access.base, ARM_TABLE_ADDRESSES))) {
		arm_access(at, access);
	}
}

static void decode_long(const struct arm_decoding *at, u32 code)
{
	switch (code >> 24) {
	case 0xe8 ... 0xe9:
		if (code_bit(code, 22))
			long_pair_or_table(at, code);
		else if (code_bit(code, 23) == code_bit(code, 24) || code_bit(code, ARM_SP))
			at->found->flow = LINK_INVALID;
		else
			arm_access_many(at, code);
		break;
	case 0xea ... 0xeb:
		long_compute(at, code, false);
		break;
	case 0xec ... 0xee:
		arm_coprocessor(at, code);
		break;
	case 0xf0 ... 0xf7:
		if (code_bit(code, 15))
			long_branch_or_control(at, code);
		else if (code_bit(code, 25))
			long_plain_constant(at, code);
		else
			long_compute(at, code, true);
		break;
	case 0xf8 ... 0xf9:
		long_access(at, code);
		break;
	case 0xfa ... 0xfb: /* a long product has two results */
		write_result(at, code_field(code, 8, 4));
		if (code >> 23 == 0x1f7)
			write_result(at, code_field(code, 12, 4));
		break;
	default: /* the rest work on vectors alone */
		break;
	}
}

void thumb_decode(const struct code_bytes *code, struct link_place place,
		  struct link_instruction *found)
{
	const struct arm_decoding at = { code, place.address, (place.address + 4) & ~3ULL, found };
	u32 pair = pair_at(&at, 0);
	u16 first = pair >> 16;
	u8 block = place.context;

	found->length = first >= 0xe800 ? 4 : 2;
	found->is_padding = !first || first == 0xbf00 || first == 0x46c0 || pair == 0xf3af8000;
	if (block) {
		found->condition = arm_condition(block >> 4);
		found->next_context = block % 8 ? (block & 0xe0) | (block << 1 & 0x1f) : 0;
	}
	if (!first)
		found->flow = LINK_INVALID;
	else if (found->length == 2)
		decode_short(&at, first);
	else
		decode_long(&at, pair);
	found->guards_table = found->flow == LINK_JUMPS &&
			      found->condition == arm_condition(HIGHER) &&
			      begins_switch(&at, found->length);
}
