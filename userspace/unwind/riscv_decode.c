// SPDX-License-Identifier: GPL-2.0
#include "unwind/riscv_decode.h"

#define RA 1
#define SP 2
#define FP 8
#define A0 10

/* x0 reads as zero, and what is written to it is lost. */
static void add(struct link_instruction *found, u8 to, u8 from, s64 value)
{
	if (to)
		link_operate(found, from ? LINK_ADD : LINK_SET, to, from, value);
}

static void transfer(struct link_instruction *found, u8 kind, u8 number, u8 base, u32 offset)
{
	link_operate(found, kind, 1U << number, base, (s32)offset);
}

static void decode_short(u16 code, struct link_instruction *found)
{
	u8 to = code_field(code, 7, 5), other = code_field(code, 2, 5);
	s32 small = code_signed((code >> 7 & 0x20) | other, 6);

	switch (code & 0xe003) {
	case 0x0000: /* c.addi4spn */
		add(found, 8 + other % 8, SP,
		    (code >> 7 & 0x30) | (code >> 1 & 0x3c0) | (code >> 4 & 4) | (code >> 2 & 8));
		break;
	case 0x4000: /* c.lw */
	case 0x6000: /* c.ld */
		found->written = 1U << (8 + other % 8);
		break;
	case 0x8000: /* c.lbu, c.lh and c.lhu, beside their stores */
		found->written = code & 0x800 ? 0 : 1U << (8 + other % 8);
		break;
	case 0x0001: /* c.addi */
		add(found, to, to, small);
		break;
	case 0x4001: /* c.li */
		add(found, to, 0, small);
		break;
	case 0x6001: /* c.addi16sp, c.lui */
		if (to == SP)
			add(found, SP, SP,
			    code_signed((code >> 3 & 0x200) | (code >> 2 & 0x10) |
						(code << 1 & 0x40) | (code << 4 & 0x180) |
						(code << 3 & 0x20),
					10));
		else if (small)
			add(found, to, 0, (s64)small * 4096);
		break;
	case 0x8001:
		found->written = 1U << (8 + to % 8);
		break;
	case 0x2001: /* c.addiw */
	case 0x0002: /* c.slli */
	case 0x4002: /* c.lwsp */
		found->written = 1U << to;
		break;
	case 0x6002: /* c.ldsp */
		transfer(found, LINK_LOAD, to, SP,
			 (code >> 7 & 0x20) | (code >> 2 & 0x18) | (code << 4 & 0x1c0));
		break;
	case 0x8002: /* c.add, c.mv, or with no second register a jump */
		if (other && code & 0x1000)
			link_operate(found, LINK_SUM, to, to, other);
		else if (other)
			add(found, to, other, 0);
		found->jump_register = to;
		break;
	case 0xe002: /* c.sdsp */
		transfer(found, LINK_STORE, other, SP, (code >> 7 & 0x38) | (code >> 1 & 0x1c0));
		break;
	default:
		break;
	}
}

/* Only moves, comparisons and conversions to integers write one. */
static bool float_writes_integer(u32 code)
{
	return code >> 27 == 0x14 || code >> 27 == 0x18 || code >> 27 == 0x1c;
}

/* vsetvl, and the moves and counts that give a scalar. */
static bool vector_writes_integer(u32 code)
{
	return code_field(code, 12, 3) == 7 || (code_field(code, 12, 3) == 2 && code >> 26 == 0x10);
}

static void decode_long(u32 code, struct link_instruction *found)
{
	u8 to = code_field(code, 7, 5), from = code_field(code, 15, 5);
	u8 other = code_field(code, 20, 5), opcode = code % 128;
	s32 small = code_signed(code >> 20, 12);

	found->jump_register = from;
	if ((code & 0x707f) == 0x0013) /* addi */
		add(found, to, from, small);
	else if (opcode == 0x37) /* lui */
		add(found, to, 0, (s32)(code & 0xfffff000));
	else if ((code & 0xbe00707f) == 0x33 && to && from && other) /* add, sub */
		link_operate(found, code >> 30 ? LINK_DIFFERENCE : LINK_SUM, to, from, other);
	else if ((code & 0x707f) == 0x3003) /* ld */
		transfer(found, LINK_LOAD, to, from, small);
	else if ((code & 0x707f) == 0x3023) /* sd */
		transfer(found, LINK_STORE, other, from, (small & ~31) | to);
	else if (code == 0x73) /* ecall */
		found->written = 1U << A0;
	else if (code == 0x100073 || code == 0xc0001073) /* ebreak, unimp */
		found->flow = LINK_TRAPS;
	else if ((opcode & 0x57) == 0x13 || opcode == 0x17 || opcode == 0x03 || opcode == 0x2f ||
		 opcode == 0x73 || ((opcode | 8) == 0x6f && to != RA) ||
		 (opcode == 0x53 && float_writes_integer(code)) ||
		 (opcode == 0x57 && vector_writes_integer(code)))
		found->written = 1U << to;
}

static u8 flow_of(u16 effects)
{
	if (effects & LEADS_ANYWHERE)
		return LINK_JUMPS_ANYWHERE;
	if (effects & (JUMPS | BRANCHES))
		return LINK_JUMPS;
	if (effects & CALLS)
		return LINK_CALLS;
	return effects & RETURNS ? LINK_RETURNS : LINK_GOES_ON;
}

static void decode(const struct code_bytes *code, struct link_place place,
		   struct link_instruction *found)
{
	u32 bytes = code_bytes_at(code, place.address);
	struct instruction instruction = instruction_from(&isa_riscv64, bytes);

	found->length = instruction.length;
	found->flow = flow_of(instruction.effects);
	found->condition = instruction.effects & BRANCHES ? LINK_SOMETIMES : 0;
	if (instruction.distance || found->flow == LINK_JUMPS)
		found->target = place.address + instruction.distance;
	found->is_padding = !(u16)bytes || (u16)bytes == 1 || bytes == 0x13;
	if (!(u16)bytes)
		found->flow = LINK_INVALID;
	else if ((u16)bytes == 0x9002) /* c.ebreak */
		found->flow = LINK_TRAPS;
	else if (instruction.length == 2)
		decode_short(bytes, found);
	else
		decode_long(bytes, found);
}

const struct link_decoder riscv64_decoder = {
	.isa = &isa_riscv64,
	.preserved = 0x0ffc031c, /* sp, gp, tp, and s0 to s11 */
	.nr_encodings = 1,
	.encodings = { { .alignment = 2, .frame_pointer = FP } },
	.decode = decode,
};
