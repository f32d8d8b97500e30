/* SPDX-License-Identifier: GPL-2.0 */
/* How an instruction set is described to the unwind step. Registers have DWARF numbers. */
#ifndef STACKWELL_ISA_DESCRIPTION_H
#define STACKWELL_ISA_DESCRIPTION_H

#include <stackwell/portable.h>

/* What one instruction means for a function's frame. */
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
#define COMPUTES_LINK (1U << 13) /* riscv64: it serves as any other register */

struct instruction {
	u16 effects;
	u16 length;
	s32 distance; /* to where it leads, if it says so; else 0 */
};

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
	bool has_no_records; /* nor a back chain: the frame pointer leads to no caller */
	u8 record_slack; /* bytes by which a record may lie below the stack pointer */
	bool calls_without_frame; /* a function may make a call and take no stack */

	/* Set in a return address, and a frame's pc, if the code is in a second encoding; or 0. */
	u8 encoding_bit;

	/* Where a signal frame keeps each register, in words counted from 1; or 0. */
	u8 signal_pc;
	u8 signal_link;
	u8 signal_register[STACKWELL_NR_REGISTERS];

	/*
	 * The rest is for instruction sets with a link register. @bytes are those at the
	 * instruction, the first of them lowest. Zeros lead anywhere.
	 */
	struct instruction (*decode)(u64 bytes);
	u8 shortest; /* instruction, in bytes */
	u8 call_length; /* of a call that names its target. None is longer. */
	/* If not 0, an instruction makes a frame only shortly after one with one of these. */
	u16 prologue_effects;
};

#define SIXTEEN_FROM(n)                                                                       \
	(n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7, (n) + 8, (n) + 9, \
		(n) + 10, (n) + 11, (n) + 12, (n) + 13, (n) + 14, (n) + 15

/* The @width bits of @code from @low on. */
static inline u32 code_field(u32 code, unsigned int low, unsigned int width)
{
	return code >> low & ((1U << width) - 1);
}

static inline s32 code_signed(u32 value, unsigned int width)
{
	return (s32)(value << (32 - width)) >> (32 - width);
}

#endif
