/* SPDX-License-Identifier: GPL-2.0 */
/* The instruction sets whose stacks can be walked. Each has its file in isa/. */
#ifndef STACKWELL_ISA_H
#define STACKWELL_ISA_H

#include <stackwell/isa/arm.h>
#include <stackwell/isa/arm64.h>
#include <stackwell/isa/mips64.h>
#include <stackwell/isa/ppc64.h>
#include <stackwell/isa/riscv64.h>
#include <stackwell/isa/s390x.h>
#include <stackwell/isa/x86.h>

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
	static const struct isa *const known[] = {
		[STACKWELL_ISA_NONE] = &isa_none,     [STACKWELL_ISA_X86_64] = &isa_x86_64,
		[STACKWELL_ISA_I386] = &isa_i386,     [STACKWELL_ISA_ARM64] = &isa_arm64,
		[STACKWELL_ISA_ARM] = &isa_arm,	      [STACKWELL_ISA_RISCV64] = &isa_riscv64,
		[STACKWELL_ISA_PPC64] = &isa_ppc64,   [STACKWELL_ISA_S390X] = &isa_s390x,
		[STACKWELL_ISA_MIPS64] = &isa_mips64,
	};

	return known[id < sizeof(known) / sizeof(known[0]) ? id : STACKWELL_ISA_NONE];
}

/* As isa->decode(), for any instruction set. */
HOT_INLINE struct instruction instruction_from(const struct isa *isa, u64 bytes)
{
	return isa->decode ? isa->decode(bytes) : (struct instruction){ LEADS_ANYWHERE, 1, 0 };
}

#endif
