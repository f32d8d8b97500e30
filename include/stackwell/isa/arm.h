/* SPDX-License-Identifier: GPL-2.0 */
/* 32-bit arm, on its own kernel or on that of arm64. */
#ifndef STACKWELL_ISA_ARM_H
#define STACKWELL_ISA_ARM_H

#include <stackwell/isa/description.h>

/* DWARF has no number for the status register. This one was that of an obsolete coprocessor's. */
#define ARM_STATUS 16
#define ARM_STATUS_THUMB_SHIFT 5

/* Whether a call in Thumb code ends with these four @bytes. */
static inline bool thumb_call_ends_with(u32 bytes)
{
	return (bytes & 0xc000f800) == 0xc000f000 || (bytes >> 16 & 0xff87) == 0x4780;
}

/* Not Thumb. Conditional instructions other than branches are taken not to run. */
static inline struct instruction arm_instruction(u64 bytes)
{
	u32 code = bytes;
	const u32 fp = 1 << 11, lr = 1 << 14, pc = 1 << 15;
	struct instruction found = { .length = 4 };

	if (code_field(code, 24, 4) == 0xa && code >> 28 != 0xf) {
		found.effects = code >> 28 == 0xe ? JUMPS : BRANCHES;
		found.distance = 8 + 4 * code_signed(code, 24);
	} else if (code >> 24 == 0xeb || code >> 25 == 0x7d || code >> 4 == 0xe12fff3) {
		found.effects = CALLS;
		found.distance = code >> 24 == 0xeb ? 8 + 4 * code_signed(code, 24) : 0;
	} else if ((code >> 16 == 0xe92d && code & lr) || code == 0xe52de004) { /* push */
		found.effects = SAVES_LINK;
	} else if (code >> 16 == 0xe8bd || code >> 16 == 0xe89d) { /* pop */
		found.effects = (code & fp ? DROPS_FRAME : 0) | (code & pc ? RETURNS : 0) |
				(code & (lr | pc) ? RELOADS_LINK : 0);
	} else if (code == 0xe49db004) { /* pop {fp} */
		found.effects = DROPS_FRAME;
	} else if (code >> 12 == 0xe28db || code == 0xe1a0b00d || code >> 12 == 0xe24cb) {
		found.effects = MAKES_FRAME; /* add fp, sp, #n; mov fp, sp; sub fp, ip, #n */
	} else if (code == 0xe12fff1e) {
		found.effects = RETURNS;
	} else if (code >> 4 == 0xe12fff1 || (code & 0xfc00f000) == 0xe400f000 || !code) {
		found.effects = LEADS_ANYWHERE; /* bx; ldr pc */
	}
	return found;
}

/* This is Clang's frame record. The step also recognizes GCC's two. */
static const struct isa isa_arm = {
	.id = STACKWELL_ISA_ARM,
	.word = 4,
	.sp = 13,
	.fp = 11,
	.aux = 7, /* Thumb's frame pointer, which points to no record */
	.link = 14,
	.record_fp = 0,
	.record_ra = 4,
	.record_cfa = 8,
	.record_floats = true,
	.encoding_bit = 1,
	.signal_pc = 16,
	.signal_link = 15,
	.signal_register = { SIXTEEN_FROM(1), [ARM_STATUS] = 17 },
	.decode = arm_instruction,
	.shortest = 4,
	.call_length = 4,
};

#endif
