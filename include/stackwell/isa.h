/* SPDX-License-Identifier: GPL-2.0 */
/* What the unwind step has to know of each instruction set. Registers have DWARF numbers. */
#ifndef STACKWELL_ISA_H
#define STACKWELL_ISA_H

#include <stackwell/portable.h>

#define NO_REGISTER 0xff

struct isa {
	u8 id; /* enum stackwell_isa */
	u8 word; /* bytes in an address */
	u8 sp;
	u8 fp;
	u8 aux; /* or NO_REGISTER */
	u8 link; /* likewise */
	u16 red_zone; /* bytes below the stack pointer that stay intact */

	/* A frame record, as offsets from the frame pointer. */
	s16 record_fp;
	s16 record_ra;
	s16 record_cfa;
	bool record_floats; /* it may be anywhere in the frame, so record_cfa is only the least */
	/* Instead, each frame begins with the caller's stack pointer; record_ra is from that. */
	bool back_chain;

	/* Where a signal frame keeps each register, in words counted from 1; or 0. */
	u8 signal_pc;
	u8 signal_link;
	u8 signal_register[STACKWELL_NR_REGISTERS];
};

static const struct isa isa_x86_64 = {
	.id = STACKWELL_ISA_X86_64,
	.word = 8,
	.sp = 7,
	.fp = 6,
	.aux = 3, /* rbx: the dynamic linker's lazy binding keeps its frame address there */
	.link = NO_REGISTER,
	.red_zone = 128,
	.record_fp = 0,
	.record_ra = 8,
	.record_cfa = 16,
	.signal_pc = 17,
	.signal_register = { 14, 13, 15, 12, 10, 9, 11, 16, 1, 2, 3, 4, 5, 6, 7, 8 },
};

static const struct isa isa_i386 = {
	.id = STACKWELL_ISA_I386,
	.word = 4,
	.sp = 4,
	.fp = 5,
	.aux = 3,
	.link = NO_REGISTER,
	.record_fp = 0,
	.record_ra = 4,
	.record_cfa = 8,
	.signal_pc = 15,
	.signal_register = { 12, 11, 10, 9, 8, 7, 6, 5 },
};

#define SIXTEEN_FROM(n)                                                                       \
	(n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7, (n) + 8, (n) + 9, \
		(n) + 10, (n) + 11, (n) + 12, (n) + 13, (n) + 14, (n) + 15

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
	.signal_pc = 33,
	.signal_link = 31,
	.signal_register = { SIXTEEN_FROM(1), SIXTEEN_FROM(17) },
};

/* This is Clang's frame record. The step also recognizes GCC's two. */
static const struct isa isa_arm = {
	.id = STACKWELL_ISA_ARM,
	.word = 4,
	.sp = 13,
	.fp = 11,
	.aux = NO_REGISTER,
	.link = 14,
	.record_fp = 0,
	.record_ra = 4,
	.record_cfa = 8,
	.record_floats = true,
	.signal_pc = 16,
	.signal_link = 15,
	.signal_register = { SIXTEEN_FROM(1) },
};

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
};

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
	.signal_pc = 33,
	.signal_link = 37,
	.signal_register = { SIXTEEN_FROM(1), SIXTEEN_FROM(17) },
};

static const struct isa isa_s390x = {
	.id = STACKWELL_ISA_S390X,
	.word = 8,
	.sp = 15,
	.fp = 11,
	.aux = NO_REGISTER,
	.link = 14,
	.record_ra = 112,
	.back_chain = true,
	.signal_pc = 2,
	.signal_link = 17,
	.signal_register = { SIXTEEN_FROM(3) },
};

/* Of any other code, such as a 32-bit program on riscv64, no register is known. */
static const struct isa isa_none = {
	.id = STACKWELL_ISA_NONE,
	.word = 4,
	.fp = 1,
	.aux = NO_REGISTER,
	.link = NO_REGISTER,
};

static inline const struct isa *isa_by_id(unsigned int id)
{
	switch (id) {
	case STACKWELL_ISA_X86_64:
		return &isa_x86_64;
	case STACKWELL_ISA_I386:
		return &isa_i386;
	case STACKWELL_ISA_ARM64:
		return &isa_arm64;
	case STACKWELL_ISA_ARM:
		return &isa_arm;
	case STACKWELL_ISA_RISCV64:
		return &isa_riscv64;
	case STACKWELL_ISA_PPC64:
		return &isa_ppc64;
	case STACKWELL_ISA_S390X:
		return &isa_s390x;
	default:
		return &isa_none;
	}
}

#endif
