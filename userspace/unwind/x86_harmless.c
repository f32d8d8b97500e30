// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_harmless.h"

#include "unwind/x86_decode.h"

/* What can make a common instruction one that x86_decode() has to look at. */
enum hazard {
	RM_IS_TRACKED = REX_B, /* it names bx, sp or bp, unless REX has this bit */
	REG_IS_TRACKED = REX_R,
	IS_WIDE = REX_W,
	IS_SHORT = 0x02, /* by the prefix 66 */
	RM_IS_HIGH_BYTE = 0x10, /* it may name bh */
	REG_IS_HIGH_BYTE = 0x20,
	IS_LATE_IN_GROUP = 0x40, /* reg is 2 or more */
	IS_UNCOMMON = 0x80,
};

struct opcode_form {
	u8 length; /* with its immediate */
	u8 modrm_mask; /* all ones if it has that */
	u8 feared; /* hazards */
} __attribute__((aligned(4)));

struct modrm_form {
	u8 length; /* with what follows it, but for a displacement that only SIB asks for */
	u8 hazards;
};

static struct opcode_form opcode_forms[4][256];
static struct modrm_form modrm_forms[256];

static bool is_tracked(u8 field)
{
	return (u8)((field & 7) - X86_BX) <= X86_BP - X86_BX;
}

static u8 hazards_of_writing(char destination)
{
	switch (destination) {
	case '.':
		return 0;
	case 'r':
		return REG_IS_TRACKED;
	case 'R':
		return REG_IS_TRACKED | REG_IS_HIGH_BYTE;
	case 'm':
		return RM_IS_TRACKED;
	case 'M':
		return RM_IS_TRACKED | RM_IS_HIGH_BYTE;
	default:
		return IS_UNCOMMON;
	}
}

static struct opcode_form find_opcode_form(u8 map, u8 opcode)
{
	char form = x86_operands_of(map, opcode);
	u8 feared = hazards_of_writing(x86_destination_of(map, opcode));
	u8 length = form == 'z' || form == 'Z' ? 5 : form == 'b' || form == 'B' ? 2 : 1;

	switch (map << 8 | opcode) {
	case 0x70 ... 0x7f: /* jumps and returns */
	case 0xc3:
	case 0xe9:
	case 0xeb:
	case 0x180 ... 0x18f:
	case 0x90: /* nop, syscall and vzeroupper */
	case 0x105:
	case 0x177:
		return (struct opcode_form){ length, 0, IS_SHORT };
	case 0xb8 ... 0xbf: /* mov */
		return (struct opcode_form){ 5, 0,
					     is_tracked(opcode) ? IS_UNCOMMON :
								  IS_SHORT | IS_WIDE };
	case 0xf6: /* test, inc and dec */
		return (struct opcode_form){ 2, 0xff, IS_LATE_IN_GROUP };
	case 0xf7:
		return (struct opcode_form){ 5, 0xff, IS_LATE_IN_GROUP | IS_SHORT };
	case 0xff:
		return (struct opcode_form){ 1, 0xff, IS_LATE_IN_GROUP | feared };
	case 0x8f: /* pop, traps, and those that write other registers than they name here */
	case 0x1b9:
	case 0x1ff:
	case 0x2f0 ... 0x2ff:
		return (struct opcode_form){ .feared = IS_UNCOMMON };
	case 0x193: /* with a vector prefix, a move from a mask register */
		return (struct opcode_form){ 1, 0xff, feared | REG_IS_TRACKED };
	default:
		feared |= form == 'm' || form == 'B' ? 0 : form == 'Z' ? IS_SHORT : IS_UNCOMMON;
		return (struct opcode_form){ length, 0xff, feared };
	}
}

static struct modrm_form find_modrm_form(u8 modrm)
{
	u8 mode = modrm >> 6, reg = modrm >> 3 & 7, base = modrm & 7;
	u8 displacement = mode == 1 ? 1 : mode == 2 || base == X86_BP ? 4 : 0;
	u8 hazards = IS_UNCOMMON | (is_tracked(reg) ? REG_IS_TRACKED : 0) |
		     (reg == 7 ? REG_IS_HIGH_BYTE : 0) | (reg >= 2 ? IS_LATE_IN_GROUP : 0);

	if (mode != 3)
		return (struct modrm_form){ 1 + (base == X86_SP) + displacement, hazards };
	return (struct modrm_form){ 1, hazards | (is_tracked(base) ? RM_IS_TRACKED : 0) |
					       (base == 7 ? RM_IS_HIGH_BYTE : 0) };
}

static __attribute__((constructor)) void fill_forms(void)
{
	for (unsigned int byte = 0; byte < 256; byte++) {
		modrm_forms[byte] = find_modrm_form(byte);
		for (size_t map = 0; map < ARRAY_SIZE(opcode_forms); map++)
			opcode_forms[map][byte] = find_opcode_form(map, byte);
	}
}

/* Returns 0 for all that x86_decode() has to look at. There are X86_MAX_LENGTH @bytes. */
static size_t harmless_length(const u8 *bytes)
{
	unsigned int first = *bytes, rex = 0, map = 0, hazards = 0;
	const u8 *next = bytes;
	struct opcode_form opcode;
	struct modrm_form modrm;

	if (first == 0xc5) {
		map = 1;
		rex = ~bytes[1] >> 5 & REX_R;
		next += 2;
	} else if (first == 0xc4 || first == 0x62) {
		map = bytes[1] & (first == 0x62 ? 0x07 : 0x1f);
		if (!map || map >= ARRAY_SIZE(opcode_forms))
			return 0;
		rex = ~bytes[1] >> 5 & (REX_R | REX_B);
		next += first == 0x62 ? 4 : 3;
	} else {
		if (first == 0x66 || (first | 1) == 0xf3 || first == 0x64) {
			hazards = first == 0x66 ? IS_SHORT : 0;
			next++;
		}
		if (*next >> 4 == 4)
			rex = *next++;
		if (*next == 0x0f)
			map = (*++next | 2) != 0x3a ? 1 : *next++ == 0x38 ? 2 : 3;
	}
	opcode = opcode_forms[map][*next];
	modrm = modrm_forms[next[1]];
	if (opcode.feared &
		    (hazards | (rex & REX_W) | (modrm.hazards & ~(rex & (REX_R | REX_B)))) ||
	    ((next[1] & 0xc7) == X86_SP && (next[2] & 7) == X86_BP))
		return 0;
	return next - bytes + opcode.length + (modrm.length & opcode.modrm_mask);
}

static size_t decoded_length(const u8 *bytes, size_t size, unsigned int word)
{
	struct x86_instruction instruction = x86_decode(bytes, size, word);

	if (instruction.written & (1 << X86_BX | 1 << X86_SP | 1 << X86_BP) ||
	    instruction.action == X86_INVALID ||
	    (instruction.action >= X86_PUSH && instruction.action <= X86_LEAVE))
		return 0;
	return instruction.length;
}

bool x86_is_harmless(const u8 *bytes, size_t size, size_t readable, unsigned int word)
{
	size_t quick_size = word == 8 ? readable - MIN(readable, X86_MAX_LENGTH) : 0, at = 0;

	for (size_t length; at < size; at += length) {
		length = at < quick_size ? harmless_length(bytes + at) : 0;
		length = length ?: decoded_length(bytes + at, size - at, word);
		if (!length)
			return false;
	}
	return at == size;
}
