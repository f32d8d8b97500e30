/* SPDX-License-Identifier: GPL-2.0 */
/* x86-64, and its 32-bit programs. */
#ifndef STACKWELL_ISA_X86_H
#define STACKWELL_ISA_X86_H

#include <stackwell/isa/description.h>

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

#endif
