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
	u8 aux;
	u8 link; /* or NO_REGISTER */
	u16 red_zone; /* bytes below the stack pointer that stay intact */

	/* A frame record, as offsets from the frame pointer. */
	s16 record_fp;
	s16 record_ra;
	s16 record_cfa;

	/* Where a signal frame keeps each register, in words counted from 1; 0 where it does not.
	 */
	u8 signal_pc;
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

/* Returns NULL for an instruction set that has no description. */
static inline const struct isa *isa_by_id(unsigned int id)
{
	switch (id) {
	case STACKWELL_ISA_X86_64:
		return &isa_x86_64;
	case STACKWELL_ISA_I386:
		return &isa_i386;
	default:
		return NULL;
	}
}

#endif
