/* SPDX-License-Identifier: GPL-2.0 */
/* arm64. */
#ifndef STACKWELL_ISA_ARM64_H
#define STACKWELL_ISA_ARM64_H

#include <stackwell/isa/description.h>

static inline struct instruction arm64_instruction(u64 bytes)
{
	u32 code = bytes;
	struct instruction found = { .length = 4 };
	bool pair = (code & 0xfe0003e0) == 0xa80003e0; /* ldp or stp, at sp */
	bool single = (code & 0xfe8003e0) == 0xf80003e0; /* ldr or str, at sp */

	if ((pair || single) && (code % 32 == 30 || (pair && code_field(code, 10, 5) == 30))) {
		found.effects = code & 1 << 22 ? RELOADS_LINK | DROPS_FRAME : SAVES_LINK;
	} else if ((code & 0xffe0ffff) == 0xaa0003fe) { /* mov x30, xn */
		found.effects = RELOADS_LINK;
	} else if ((code & 0xffc003ff) == 0x910003fd) { /* add x29, sp, #n */
		found.effects = MAKES_FRAME;
	} else if (code >> 26 == 0x25 || (code & 0xfeff0000) == 0xd63f0000) { /* bl, blr */
		found.effects = CALLS;
		found.distance = code >> 26 == 0x25 ? 4 * code_signed(code, 26) : 0;
	} else if (code >> 16 == 0xd65f || (code | 0x20) == 0xd61f0220) { /* ret; br x16 or x17 */
		found.effects = RETURNS | (code >> 16 == 0xd65f ? 0 : LEADS_ANYWHERE);
	} else if (code >> 16 == 0xd61f || code >> 21 == 0x6a1 || !code) { /* br, brk */
		found.effects = LEADS_ANYWHERE;
	} else if (code >> 26 == 0x05) {
		found.effects = JUMPS;
		found.distance = 4 * code_signed(code, 26);
	} else if (code >> 24 == 0x54 || code_field(code, 26, 5) == 0x0d) { /* b.cc, cbz, tbz */
		found.effects = BRANCHES;
		found.distance = 4 * code_signed(code >> 5, code & 1 << 25 ? 14 : 19);
	}
	return found;
}

static const struct isa isa_arm64 = {
	.id = STACKWELL_ISA_ARM64,
	.word = 8,
	.sp = 31,
	.fp = 29,
	.aux = NO_REGISTER,
	.link = 30,
	.record_fp = 0,
	.record_ra = 8,
	.record_cfa = 16,
	.record_floats = true,
	.record_slack = 8, /* Go's */
	.signal_pc = 33,
	.signal_link = 31,
	.signal_register = { SIXTEEN_FROM(1), SIXTEEN_FROM(17) },
	.decode = arm64_instruction,
	.shortest = 4,
	.call_length = 4,
};

#endif
