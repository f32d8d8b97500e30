// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_decode.h"

#include "base/cursor.h"

/* ax, cx, dx, si, di and r11 */
#define IMPLICIT_REGISTERS 0x8c7

/* clang-format off */
/*
 * What follows each opcode. '.': nothing; 'm': a ModRM operand; 'b', 'w': 1 or 2 bytes; 'z': 2 or
 * 4 bytes; 'v': up to 8 bytes; 'a': an address; 'B', 'Z': ModRM and then 'b' or 'z'; 'x': refused.
 */
static const char operands[2][257] = {
	"mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzx.mmmmbzx." "mmmmbzx.mmmmbzx."
	"................" "................" "xxxmxxxxzZbBxxxx" "bbbbbbbbbbbbbbbb"
	"BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZx.xx.bxx" "mmmmxxx.mmmmmmmm" "bbbbxxxxzzxbxxxx" "xxxx..mm..xx..mm",

	"mmmmx.xxxxx.xmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "x.x.xxxxxxxxxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmxmxxmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm",
};

/*
 * Which general register an opcode may write, besides ax, cx, dx, si and di. 'r': ModRM's reg;
 * 'm': its r/m; 'x': both; 'o': the one in the opcode. Capitals: a byte of it.
 */
static const char destinations[2][257] = {
	"MmRr....MmRr...." "MmRr....MmRr...." "MmRr....MmRr...." "MmRr............"
	"oooooooooooooooo" "................" "...r.....r.r...." "................"
	"Mm.m..XxMmRrmr.m" "oooooooo........" "................" "OOOOOOOOoooooooo"
	"Mm....Mm........" "MmMm............" "................" "......Mm......Mm",

	"m.rr............" "..............m." "............rr.." "................"
	"rrrrrrrrrrrrrrrr" "r..............." "................" "........rr....m."
	"................" "MMMMMMMMMMMMMMMM" "....mm.....mmm.r" "Mm.m..rrr.mmrrrr"
	"Xx...r.moooooooo" ".......r........" "................" "................",
};
/* clang-format on */

struct parts {
	struct cursor cursor;
	unsigned int word;
	u8 rex;
	bool short_operand;
	bool short_address;
	bool repeat;
	bool vector; /* VEX or EVEX */
	u8 vector_register;
	u8 map; /* 0, or 1 for 0f, 2 for 0f 38, 3 for 0f 3a */
	u8 opcode;
	u8 reg;
	u8 rm; /* X86_NO_REGISTER if the operand is in memory */
	u8 base; /* of an operand in memory that is a register plus @displacement */
	s64 displacement;
	s64 immediate;
};

static u8 next_byte(struct parts *parts)
{
	return cursor_integer(&parts->cursor, 1);
}

static s64 next_signed(struct parts *parts, unsigned int size)
{
	return sign_extend(cursor_integer(&parts->cursor, size), 8 * size);
}

/* Returns the first byte that is no prefix. */
static u8 read_prefixes(struct parts *parts)
{
	for (;;) {
		u8 byte = next_byte(parts);

		if (parts->word == 8 && byte >> 4 == 4) {
			parts->rex = byte;
			continue;
		}
		if (byte == 0x66)
			parts->short_operand = true;
		else if (byte == 0x67)
			parts->short_address = true;
		else if (byte == 0xf3)
			parts->repeat = true;
		else if ((byte & 0xe7) != 0x26 && (byte | 1) != 0x65 && (byte | 2) != 0xf2)
			return byte;
		parts->rex = 0;
	}
}

static void read_vector_prefix(struct parts *parts, u8 escape)
{
	u8 first = next_byte(parts), last = escape == 0xc5 ? first : next_byte(parts);

	/* In 32-bit code these bytes begin other instructions, unless two bits are set. */
	parts->cursor.failed |= parts->word == 4 && first < 0xc0;
	parts->vector = true;
	parts->map = escape == 0xc5 ? 1 : first & (escape == 0x62 ? 0x07 : 0x1f);
	parts->cursor.failed |= !parts->map;
	parts->vector_register = ~last >> 3 & (parts->word == 8 ? 15 : 7);
	parts->repeat = (last & 3) == 2;
	if (parts->word == 8)
		parts->rex = ~first >> 5 & (escape == 0xc5 ? REX_R : REX_R | REX_X | REX_B);
	if (escape == 0x62)
		next_byte(parts);
}

static void read_opcode(struct parts *parts)
{
	u8 byte = read_prefixes(parts);

	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		read_vector_prefix(parts, byte);
		byte = next_byte(parts);
	} else if (byte == 0x0f) {
		parts->map = 1;
		byte = next_byte(parts);
		if (byte == 0x38 || byte == 0x3a) {
			parts->map = byte == 0x38 ? 2 : 3;
			byte = next_byte(parts);
		}
	}
	parts->opcode = byte;
}

static u8 extended(const struct parts *parts, u8 field, u8 rex_bit)
{
	return (field & 7) | (parts->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct parts *parts)
{
	u8 modrm = next_byte(parts), mode = modrm >> 6, base = modrm & 7;
	bool plain = !parts->short_address;

	parts->reg = extended(parts, modrm >> 3, REX_R);
	if (mode == 3) {
		parts->rm = extended(parts, modrm, REX_B);
		return;
	}
	parts->cursor.failed |= parts->word == 4 && parts->short_address;
	if (base == X86_SP) {
		u8 sib = next_byte(parts);

		base = sib & 7;
		plain &= extended(parts, sib >> 3, REX_X) == X86_SP;
	}
	if (mode || base == X86_BP)
		parts->displacement = next_signed(parts, mode == 1 ? 1 : 4);
	if (plain && (mode || base != X86_BP))
		parts->base = extended(parts, base, REX_B);
}

char x86_operands_of(u8 map, u8 opcode)
{
	return map < 2 ? operands[map][opcode] : map == 3 ? 'B' : 'm';
}

static void read_operands(struct parts *parts)
{
	char form = x86_operands_of(parts->map, parts->opcode);
	unsigned int size = parts->short_operand && !(parts->rex & REX_W) ? 2 : 4;

	parts->cursor.failed |= form == 'x';
	if (form == 'm' || form == 'B' || form == 'Z')
		read_modrm(parts);
	/* Of this group, only test has an immediate. */
	if (!parts->map && (parts->opcode | 1) == 0xf7 && (parts->reg & 7) < 2)
		form = parts->opcode & 1 ? 'z' : 'b';

	if (form == 'b' || form == 'B')
		size = 1;
	else if (form == 'w')
		size = 2;
	else if (form == 'a')
		size = (parts->word == 8 ? 4 : 2) * (parts->short_address ? 1 : 2);
	else if (form == 'v' && parts->rex & REX_W)
		size = 8;
	else if (form != 'v' && form != 'z' && form != 'Z')
		return;
	parts->immediate = next_signed(parts, size);
}

static char destination_of(const struct parts *parts)
{
	u8 opcode = parts->opcode, group = parts->reg & 7;

	if (parts->map == 2)
		return opcode >= 0xf0 ? 'r' : '.';
	if (parts->map == 3)
		return opcode == 0xf0 ? 'r' : opcode >> 2 == 0x14 >> 2 ? 'm' : '.';
	if (parts->map > 3)
		return 'x';
	if (parts->vector && opcode == 0x93)
		return 'r';
	/* Mask registers; movq between vector registers; endbr. */
	if (parts->map && ((parts->vector && (opcode >> 4 == 4 || opcode >> 4 == 9)) ||
			   (opcode == 0x7e && parts->repeat) || (opcode == 0x1e && group == 7)))
		return '.';
	/* cmp; test, mul and div. */
	if (!parts->map && (((opcode | 3) == 0x83 && group == 7) ||
			    ((opcode | 1) == 0xf7 && group != 2 && group != 3)))
		return '.';
	return destinations[parts->map][opcode];
}

char x86_destination_of(u8 map, u8 opcode)
{
	return destination_of(&(struct parts){ .map = map, .opcode = opcode });
}

static bool may_write_unnamed_registers(const struct parts *parts)
{
	u8 opcode = parts->opcode;

	if (parts->map > 1)
		return parts->map == 3 && opcode >> 2 == 0x60 >> 2;
	if (parts->map)
		return opcode < 0x10 || opcode >> 4 == 3 || opcode == 0xa2 ||
		       (opcode | 1) == 0xb1 || opcode == 0xc7;
	if (opcode < 0x40)
		return (opcode & 6) == 4 && opcode < 0x38;
	return (opcode >= 0x90 && opcode < 0xb0) || opcode == 0xcd || opcode == 0xdf ||
	       ((opcode | 1) == 0xf7 && (parts->reg & 7) >= 4);
}

static u32 registers_written(const struct parts *parts)
{
	char destination = destination_of(parts), letter = destination | 0x20;
	u32 written = 0;

	if (letter == 'r' || letter == 'x')
		written |= 1U << parts->reg;
	if ((letter == 'm' || letter == 'x') && parts->rm != X86_NO_REGISTER)
		written |= 1U << parts->rm;
	if (letter == 'o')
		written |= 1U << extended(parts, parts->opcode, REX_B);
	/* Without a prefix, bytes 4 to 7 are ah, ch, dh and bh. */
	if (letter != destination && !parts->rex)
		written = (written | written >> 4) & 0xf;
	if (parts->vector && parts->map == 2 && (parts->opcode == 0xf3 || parts->opcode == 0xf6))
		written |= 1U << parts->vector_register;
	if (parts->map == 1 && parts->opcode == 0xa2) /* cpuid */
		written |= 1U << X86_BX;
	return may_write_unnamed_registers(parts) ? written | IMPLICIT_REGISTERS : written;
}

/*
 * The instructions that set one register to another plus a constant, or move one to or from memory.
 */
static u8 classify_move(const struct parts *parts, struct x86_instruction *instruction)
{
	u8 to = parts->reg, from = parts->rm, group = parts->reg & 7;
	s64 *value = &instruction->value;

	*value = 0;
	if (parts->word == 8 ? !(parts->rex & REX_W) : parts->short_operand)
		return X86_OTHER;
	if ((parts->opcode | 2) == 0x8b && parts->base != X86_NO_REGISTER) {
		instruction->move = parts->opcode == 0x8b ? X86_LOAD : X86_STORE;
		instruction->reg = parts->reg;
		instruction->base = parts->base;
		*value = parts->displacement;
		return X86_OTHER;
	}
	if (parts->opcode == 0x89) {
		to = parts->rm;
		from = parts->reg;
	} else if (parts->opcode == 0x8d) {
		from = parts->base;
		*value = parts->displacement;
	} else if ((parts->opcode | 2) == 0x83 && (group == 0 || group == 5)) {
		to = from;
		*value = group ? -parts->immediate : parts->immediate;
	} else if (parts->opcode != 0x8b) {
		return X86_OTHER;
	}
	if (to != X86_NO_REGISTER && from != X86_NO_REGISTER) {
		instruction->move = X86_COPY;
		instruction->reg = to;
		instruction->base = from;
	}
	if (to == X86_SP && from == X86_SP)
		return X86_ADD_TO_SP;
	if (to == X86_BP && from == X86_SP)
		return X86_SP_TO_BP;
	if (to == X86_SP && from == X86_BP)
		return X86_BP_TO_SP;
	/* 32-bit code is padded with lea 0(%esi),%esi and its like. */
	return to == from && !*value ? X86_NOP : X86_OTHER;
}

static u8 classify_group_ff(const struct parts *parts, struct x86_instruction *instruction)
{
	static const u8 actions[8] = { X86_OTHER,	  X86_OTHER,   X86_CALL, X86_INVALID,
				       X86_JUMP_INDIRECT, X86_INVALID, X86_PUSH, X86_INVALID };

	instruction->reg = parts->rm;
	if (actions[parts->reg & 7] == X86_JUMP_INDIRECT) {
		instruction->base = parts->base;
		instruction->value = parts->displacement;
	}
	return actions[parts->reg & 7];
}

static bool pop_follows(const struct parts *parts)
{
	struct cursor ahead = parts->cursor;
	u8 byte = cursor_integer(&ahead, 1);

	return (byte == 0x41 ? cursor_integer(&ahead, 1) : byte) >> 3 == 0x58 >> 3;
}

static u8 classify_one_byte(const struct parts *parts, struct x86_instruction *instruction)
{
	switch (parts->opcode) {
	case 0x50 ... 0x5f:
		instruction->reg = extended(parts, parts->opcode, REX_B);
		return parts->opcode < 0x58 ? X86_PUSH : X86_POP;
	case 0x68:
	case 0x6a:
	case 0x9c:
		return X86_PUSH;
	case 0x8f:
		instruction->reg = parts->rm;
		return parts->reg & 7 ? X86_INVALID : X86_POP;
	case 0x9d:
		return X86_POP;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
		return X86_BRANCH;
	case 0x90:
		return parts->rex & REX_B || parts->repeat ? X86_OTHER : X86_NOP;
	case 0xc2:
	case 0xc3:
		return X86_RETURN;
	case 0xc9:
		return X86_LEAVE;
	case 0xcc:
	case 0xf4:
		return X86_TRAP;
	case 0xe8:
		/* Calling the next instruction, which pops, is how code may learn its address. */
		return parts->immediate || (parts->word == 8 && !pop_follows(parts)) ? X86_CALL :
										       X86_PUSH;
	case 0xe9:
	case 0xeb:
		return X86_JUMP;
	case 0xff:
		return classify_group_ff(parts, instruction);
	default:
		return classify_move(parts, instruction);
	}
}

static u8 classify_two_bytes(u8 opcode)
{
	if (opcode >> 4 == 8)
		return X86_BRANCH;
	if (opcode == 0x0b || opcode == 0xb9 || opcode == 0xff)
		return X86_TRAP;
	return opcode == 0x1f ? X86_NOP : X86_OTHER;
}

struct x86_instruction x86_decode(const u8 *bytes, size_t size, unsigned int word)
{
	struct x86_instruction instruction = {
		.length = 1, .action = X86_INVALID, .reg = X86_NO_REGISTER, .base = X86_NO_REGISTER
	};
	struct parts parts = {
		.cursor = { .bytes = bytes, .size = MIN(size, X86_MAX_LENGTH) },
		.word = word,
		.rm = X86_NO_REGISTER,
		.base = X86_NO_REGISTER,
	};

	read_opcode(&parts);
	read_operands(&parts);
	if (parts.cursor.failed)
		return instruction;
	instruction.length = parts.cursor.at;
	instruction.value = parts.immediate;
	instruction.action = X86_OTHER;
	if (!parts.map)
		instruction.action = classify_one_byte(&parts, &instruction);
	else if (parts.map == 1 && !parts.vector)
		instruction.action = classify_two_bytes(parts.opcode);

	if (instruction.action == X86_OTHER)
		instruction.written = registers_written(&parts);
	else if (instruction.action != X86_NOP && parts.short_operand && !(parts.rex & REX_W))
		instruction.action = X86_INVALID; /* it would move the stack by two bytes */
	return instruction;
}
