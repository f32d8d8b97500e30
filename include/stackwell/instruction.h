/* SPDX-License-Identifier: GPL-2.0 */
/* What one instruction means for a function's frame. */
#ifndef STACKWELL_INSTRUCTION_H
#define STACKWELL_INSTRUCTION_H

#include <stackwell/isa.h>

#define DROPS_FRAME (1U << 0)
#define RELOADS_LINK (1U << 1)
#define SAVES_LINK (1U << 2)
#define MAKES_FRAME (1U << 3)
#define STORES_CHAIN (1U << 4) /* completes a frame that the stack pointer has entered */
#define CALLS (1U << 5)
#define RETURNS (1U << 6) /* with LEADS_ANYWHERE: leaves for another function */
#define JUMPS (1U << 7)
#define BRANCHES (1U << 8)
#define LEADS_ANYWHERE (1U << 9)
#define COPIES_LINK (1U << 10) /* to save it, which on ppc64 may come long after the frame */
#define STORES_R0 (1U << 11) /* ppc64: on the stack. It may hold that copy. */
#define SAVES_FP (1U << 12) /* riscv64; on s390x, the stack pointer */

struct instruction {
	u16 effects;
	u16 length;
	s32 distance; /* to where it leads, if it says so; else 0 */
};

/* The @width bits of @code from @low on. */
static inline u32 code_field(u32 code, unsigned int low, unsigned int width)
{
	return code >> low & ((1U << width) - 1);
}

static inline s32 code_signed(u32 value, unsigned int width)
{
	return (s32)(value << (32 - width)) >> (32 - width);
}

static inline struct instruction arm64_instruction(u32 code)
{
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

/* Not Thumb. Conditional instructions other than branches are taken not to run. */
static inline struct instruction arm_instruction(u32 code)
{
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

static inline struct instruction riscv_instruction(u32 code)
{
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

static inline struct instruction ppc64_instruction(u32 code)
{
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

static inline u16 s390_effects(u32 head, u16 tail)
{
	u8 last = tail;

	if ((head & 0xff0f0000) == 0xeb0f0000 && last == 0x04) /* lmg ..., %r15 */
		return DROPS_FRAME | RELOADS_LINK;
	if ((head & 0xff0f0000) == 0xeb0f0000 && last == 0x24) /* stmg ..., %r15 */
		return SAVES_LINK;
	if ((head & 0xffffff0f) == 0xb3c1000f) /* ldgr ..., %r15 */
		return SAVES_FP;
	if (head >> 16 == 0xa7fb) /* aghi %r15 */
		return head & 0x8000 ? MAKES_FRAME : DROPS_FRAME;
	if (head >> 16 == 0xe3f0 && last == 0x71) /* lay %r15 */
		return tail & 0x8000 ? MAKES_FRAME : DROPS_FRAME;
	if (head >> 4 == 0xb3cd00f || head >> 16 == 0x41f0) /* lgdr, la %r15 */
		return DROPS_FRAME;
	if ((head >> 16 == 0xe3e0 || head >> 20 == 0xebe) && last == 0x04) /* lg, lmg %r14 */
		return RELOADS_LINK;
	/* stg at the chain's place, which is 152 in the kernel's packed frames */
	if (((head & 0xff0fffff) == 0xe300f000 || head == 0xe3e0f098) && tail == 0x24)
		return STORES_CHAIN;
	if (head >> 16 == 0xc0e5 || head >> 16 == 0xa7e5 || head >> 20 == 0x0de)
		return CALLS;
	if (head >> 16 == 0x07fe)
		return RETURNS;
	return head >> 20 == 0x07f || !(head >> 16) ? LEADS_ANYWHERE : 0;
}

static inline u16 s390_halfword(u64 bytes, unsigned int number)
{
	u16 swapped = bytes >> 16 * number;

	return swapped << 8 | swapped >> 8;
}

static inline struct instruction s390_instruction(u64 bytes)
{
	u32 head = (u32)s390_halfword(bytes, 0) << 16 | s390_halfword(bytes, 1);
	u32 form = head >> 16 & 0xff0f;
	u16 tail = s390_halfword(bytes, 2);
	struct instruction found = { s390_effects(head, tail), ((head >> 30) + 3) & ~1U, 0 };
	u32 condition = code_field(head, 20, 4);

	if ((form == 0xa704 || form == 0xc004) && condition) {
		found.effects = condition == 15 ? JUMPS : BRANCHES;
		found.distance = (s32)(2 * (form == 0xa704 ? (u32)(s16)head : head << 16 | tail));
	} else if (head >> 16 == 0xc0e5) {
		found.distance = (s32)(2 * (head << 16 | tail));
	}
	return found;
}

/*
 * At a function's first and last instructions the frame pointer is still, or again, the caller's,
 * and following it would skip that caller. There this returns how many words of stack the
 * function holds, its return address included; elsewhere 0. @code has the instruction's first
 * bytes.
 */
static inline unsigned int x86_words_outside_frame(u32 code, unsigned int word)
{
	u8 first = code;

	/* A probe has taken the place of the first byte. What follows tells a prologue's. */
	if (first == 0xcc)
		return code >> 8 == 0xe58948 || (word == 4 && (u16)(code >> 8) == 0xe589) ||
		       (code >> 8 | 1 << 16) == 0xfb1e0f;
	/* push %rbp; ret; ret $n; endbr64 or endbr32 */
	if (first == 0x55 || first == 0xc3 || first == 0xc2 || (code | 1 << 24) == 0xfb1e0ff3)
		return 1;
	if (word == 8) {
		if (first != 0x48)
			return 0;
		code >>= 8;
	}
	/* mov %rsp,%rbp, in either encoding */
	code &= 0xffff;
	return code == 0xe589 || code == 0xec8b ? 2 : 0;
}

/* @bytes: those at the instruction, the first of them lowest. Zeros lead anywhere. */
static inline struct instruction instruction_from(const struct isa *isa, u64 bytes)
{
	switch (isa->id) {
	case STACKWELL_ISA_ARM64:
		return arm64_instruction(bytes);
	case STACKWELL_ISA_ARM:
		return arm_instruction(bytes);
	case STACKWELL_ISA_RISCV64:
		return riscv_instruction(bytes);
	case STACKWELL_ISA_PPC64:
		return ppc64_instruction(bytes);
	case STACKWELL_ISA_S390X:
		return s390_instruction(bytes);
	default:
		return (struct instruction){ LEADS_ANYWHERE, 1, 0 };
	}
}

#endif
