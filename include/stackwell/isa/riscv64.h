/* SPDX-License-Identifier: GPL-2.0 */
/* riscv64. */
#ifndef STACKWELL_ISA_RISCV64_H
#define STACKWELL_ISA_RISCV64_H

#include <stackwell/isa/description.h>

/* Tail calls go through t1, and stubs through t3. */
static inline u16 riscv_jump(u32 reg)
{
	return reg == 1 ? RETURNS : LEADS_ANYWHERE | (reg == 6 || reg == 28 ? RETURNS : 0);
}

static inline u16 riscv_save(u32 reg)
{
	return reg == 1 ? SAVES_LINK : reg == 8 ? SAVES_FP : 0;
}

static inline struct instruction riscv_short_instruction(u16 code)
{
	struct instruction found = { .length = 2 };
	u16 form = code & 0xe003;
	u32 reg = code_field(code, 7, 5);

	if (form == 0x6002) { /* c.ldsp */
		found.effects = reg == 1 ? RELOADS_LINK : reg == 8 ? DROPS_FRAME : 0;
	} else if (form == 0xe002) { /* c.sdsp */
		found.effects = riscv_save(code_field(code, 2, 5));
	} else if (!form && !code_field(code, 2, 3)) { /* c.addi4spn s0 */
		found.effects = code ? MAKES_FRAME : LEADS_ANYWHERE;
	} else if (form == 0x8002 && !code_field(code, 2, 5)) { /* c.jr, c.jalr, c.ebreak */
		if (code & 0x1000 && reg)
			found.effects = CALLS;
		else
			found.effects = riscv_jump(reg);
	} else if (form == 0xa001) {
		found.effects = JUMPS;
		found.distance = code_signed((code >> 1 & 0xb40) | (code >> 7 & 0x10) |
						     (code << 2 & 0x400) | (code << 1 & 0x80) |
						     (code >> 2 & 0xe) | (code << 3 & 0x20),
					     12);
	} else if ((form | 0x2000) == 0xe001) {
		found.effects = BRANCHES;
		found.distance =
			code_signed((code >> 4 & 0x100) | (code >> 7 & 0x18) | (code << 1 & 0xc0) |
					    (code >> 2 & 6) | (code << 3 & 0x20),
				    9);
	}
	return found;
}

static inline struct instruction riscv_instruction(u64 bytes)
{
	u32 code = bytes;
	struct instruction found = { .length = 4 };
	u32 opcode = code % 128, reg = code_field(code, 7, 5), base = code_field(code, 15, 5);

	if (code % 4 != 3)
		return riscv_short_instruction(code);
	if ((code & 0xff07f) == 0x13003) { /* ld, at sp */
		found.effects = reg == 1 ? RELOADS_LINK : reg == 8 ? DROPS_FRAME : 0;
	} else if ((code & 0xff07f) == 0x13023) { /* sd, at sp */
		found.effects = riscv_save(code_field(code, 20, 5));
	} else if ((code & 0xfffff) == 0x10413) { /* addi s0, sp, n */
		found.effects = MAKES_FRAME;
	} else if ((code & 0xfffff) == 0x08093) { /* addi ra, ra, n */
		found.effects = COMPUTES_LINK;
	} else if (opcode == 0x67 && reg == 1) {
		found.effects = CALLS;
	} else if (opcode == 0x67) {
		found.effects = riscv_jump(base);
	} else if (opcode == 0x6f) {
		found.effects = reg == 1 ? CALLS : JUMPS;
		found.distance = code_signed((code >> 11 & 0x100000) | (code >> 20 & 0x7fe) |
						     (code >> 9 & 0x800) | (code & 0xff000),
					     21);
	} else if (opcode == 0x63) {
		found.effects = BRANCHES;
		found.distance = code_signed((code >> 19 & 0x1000) | (code >> 20 & 0x7e0) |
						     (code >> 7 & 0x1e) | (code << 4 & 0x800),
					     13);
	}
	return found;
}

static const struct isa isa_riscv64 = {
	.id = STACKWELL_ISA_RISCV64,
	.word = 8,
	.sp = 2,
	.fp = 8,
	.aux = NO_REGISTER,
	.link = 1,
	.record_fp = -16,
	.record_ra = -8,
	.record_cfa = 0,
	.signal_pc = 1, /* in the place of x0, which no rule uses */
	.signal_link = 2,
	.signal_register = { SIXTEEN_FROM(1), SIXTEEN_FROM(17) },
	.decode = riscv_instruction,
	.shortest = 2,
	.call_length = 4,
	.prologue_effects = SAVES_FP,
};

#endif
