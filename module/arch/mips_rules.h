/* SPDX-License-Identifier: GPL-2.0 */
/* The frames of the kernel's own code, found by reading it. May run under any lock. */
#ifndef STACKWELL_MIPS_RULES_H
#define STACKWELL_MIPS_RULES_H

#include <linux/types.h>

#define MIPS_FRAME_LOST U8_MAX

enum mips_frame_kind {
	MIPS_FRAME_UNKNOWN,
	MIPS_FRAME_OF_FUNCTION,
	MIPS_FRAME_OF_EXCEPTION, /* entry code, which has saved all registers */
	MIPS_FRAME_OF_FREED_CODE, /* which ran while the kernel started */
};

/* In words. A register is that far below the frame's end; or 0: unchanged; or MIPS_FRAME_LOST. */
struct mips_frame {
	u16 kind : 2;
	u16 size : 14;
	u8 ra_below;
	u8 fp_below;
};

/* @pc may be any number. */
struct mips_frame sw_mips_frame_at(unsigned long pc, bool is_return);
/* Whether @return_address follows a call through a register. */
bool sw_mips_follows_indirect_call(unsigned long return_address);

#endif
