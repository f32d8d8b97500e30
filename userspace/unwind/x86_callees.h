/* SPDX-License-Identifier: GPL-2.0 */
/* What an x86 function's own instructions prove to those that call it. */
#ifndef UNWIND_X86_CALLEES_H
#define UNWIND_X86_CALLEES_H

#include "unwind/machine.h"

/* Set the first three, and clear the others. */
struct x86_callees {
	const struct isa *isa;
	const struct code_bytes *region;
	u64 steps_left; /* after which nothing more is proved */
	struct map verdicts; /* by address */
	struct map visited; /* by address and search */
	u32 searches;
};

void x86_callees_deinit(struct x86_callees *callees);
/* Whether some path from @address returns, and makes only calls of which that is true too. */
bool x86_callee_returns(struct x86_callees *callees, u64 address);
/* Whether no path from @address changes the register @reg, not even in a callee. */
bool x86_callee_keeps(struct x86_callees *callees, u64 address, u8 reg);

#endif
