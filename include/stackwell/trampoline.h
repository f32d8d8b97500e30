/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Generated code that is known to keep no frame pointer: what CPython puts under each Python
 * function on x86-64 so that profilers can name it. Each copy has an aligned cell to itself.
 */
#ifndef STACKWELL_TRAMPOLINE_H
#define STACKWELL_TRAMPOLINE_H

#include <stackwell/isa.h>
#include <stackwell/memory.h>

/* If the @cell of code around @address is such a trampoline, sets @rule. */
static inline void trampoline_find_rule(const u8 *cell, u64 address, struct stackwell_rule *rule)
{
	/* sub $8,%rsp; call *%rcx; add $8,%rsp; ret */
	static const u8 body[] = { 0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3 };
	static const u8 endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	unsigned int start = __builtin_memcmp(cell, endbr64, sizeof(endbr64)) ? 0 : sizeof(endbr64);
	unsigned int at = address % CELL_BYTES;

	if (__builtin_memcmp(cell + start, body, sizeof(body)) != 0)
		return;
	*rule = (struct stackwell_rule){
		.kind = STACKWELL_RULE_OFFSET,
		.cfa_register = isa_x86_64.sp,
		.cfa_offset = at >= start + 4 && at < start + sizeof(body) - 1 ? 16 : 8,
		.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_AT_CFA,
		.where[STACKWELL_TRACKED_RA] = -8,
	};
}

#endif
