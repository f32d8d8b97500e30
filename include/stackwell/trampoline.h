/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Generated code that is known to keep no frame pointer: what CPython puts under each Python
 * function on x86-64 so that profilers can name it. Some versions pack the copies with no gaps.
 */
#ifndef STACKWELL_TRAMPOLINE_H
#define STACKWELL_TRAMPOLINE_H

#include <stackwell/isa.h>
#include <stackwell/portable.h>

/* How much of the code before an address, and from it on, it takes to tell. */
#define TRAMPOLINE_REACH 16

/* If the code at @around + TRAMPOLINE_REACH is in such a trampoline, sets @rule. */
static inline void trampoline_find_rule(const u8 around[2 * TRAMPOLINE_REACH],
					struct stackwell_rule *rule)
{
	/* sub $8,%rsp; call *%rcx; add $8,%rsp; ret */
	static const u8 body[] = { 0x48, 0x83, 0xec, 8, 0xff, 0xd1, 0x48, 0x83, 0xc4, 8, 0xc3 };
	static const u8 endbr64[] = { 0xf3, 0x0f, 0x1e, 0xfa };
	const u8 *here = around + TRAMPOLINE_REACH;

	if (!__builtin_memcmp(here, endbr64, sizeof(endbr64)))
		here += sizeof(endbr64);
	for (unsigned int at = 0; at < sizeof(body); at++) {
		if (*here != body[at] || __builtin_memcmp(here - at, body, sizeof(body)) != 0)
			continue;
		*rule = (struct stackwell_rule){
			.kind = STACKWELL_RULE_OFFSET,
			.cfa_register = isa_x86_64.sp,
			.cfa_offset = at >= 4 && at < sizeof(body) - 1 ? 16 : 8,
			.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_AT_CFA,
			.where[STACKWELL_TRACKED_RA] = -8,
		};
		return;
	}
}

#endif
