/* SPDX-License-Identifier: GPL-2.0 */
/* Little-endian ppc64. */
#ifndef STACKWELL_ISA_PPC64_H
#define STACKWELL_ISA_PPC64_H

#include <stackwell/isa/description.h>

static inline struct instruction ppc64_instruction(u64 bytes)
{
	u32 code = bytes;
	struct instruction found = { .length = 4 };
	u32 opcode = code >> 26;

	if ((code & 0xffff0003) == 0xf8210001 || (code & 0xffff07ff) == 0x7c21016a) {
		found.effects = MAKES_FRAME; /* stdu, stdux r1 */
	} else if ((code & 0xffff8000) == 0x38210000 || (code & 0xffff8000) == 0x383f0000 ||
		   code == 0xe8210000) {
		found.effects = DROPS_FRAME; /* addi r1, r1 or r31, n; ld r1, 0(r1) */
	} else if ((code & 0xfc1fffff) == 0x7c0803a6) { /* mtlr */
		found.effects = RELOADS_LINK;
	} else if ((opcode == 18 && code & 1) || code == 0x4e800421) {
		found.effects = CALLS;
		found.distance = opcode == 18 ? code_signed(code & ~3U, 26) : 0;
	} else if ((code & 0xfc1fffff) == 0x7c0802a6) { /* mflr */
		found.effects = COPIES_LINK;
	} else if ((code & 0xffff8003) == 0xf8010000) {
		found.effects = STORES_R0;
	} else if (code == 0x4e800020) {
		found.effects = RETURNS;
	} else if (code == 0x4e800420 || code == 0x7fe00008 || !code) { /* bctr, trap */
		found.effects = LEADS_ANYWHERE;
	} else if (opcode == 18 || (opcode == 16 && !(code & 1))) {
		found.effects = opcode == 18 ? JUMPS : BRANCHES;
		found.distance = code_signed(code & ~3U, opcode == 18 ? 26 : 16);
	}
	return found;
}

static const struct isa isa_ppc64 = {
	.id = STACKWELL_ISA_PPC64,
	.word = 8,
	.sp = 1,
	.fp = 31,
	.aux = NO_REGISTER,
	.link = 65,
	.red_zone = 288,
	.record_ra = 16,
	.back_chain = true,
	.calls_without_frame = true, /* as the C library calls the vDSO */
	.signal_pc = 33,
	.signal_link = 37,
	.signal_register = { SIXTEEN_FROM(1), SIXTEEN_FROM(17) },
	.decode = ppc64_instruction,
	.shortest = 4,
	.call_length = 4,
};

#endif
