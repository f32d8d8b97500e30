/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Code that has left its caller's stack for good, as longjmp() and the switches of coroutines do,
 * belongs to the place where it is about to go on. Reading ahead finds that place.
 */
#ifndef UNWIND_X86_LANDING_H
#define UNWIND_X86_LANDING_H

#include "unwind/machine.h"

/* Returns false, and leaves @rule, unless the code at @address soon jumps or returns. */
bool x86_landing_rule(const struct isa *isa, const struct code_bytes *code, u64 address,
		      struct stackwell_rule *rule);

#endif
