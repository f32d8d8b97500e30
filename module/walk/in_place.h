/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares cells through the program's own addresses. A runtime's objects lie on dozens of pages,
 * and finding each in the page tables costs four times as much. The caller must know that the
 * addresses are still of ordinary memory, lest a device be read. Needs interrupts off, and may run
 * in NMI.
 */
#ifndef STACKWELL_IN_PLACE_H
#define STACKWELL_IN_PLACE_H

#include <linux/uaccess.h>
#include <stackwell/memory.h>

#include "compat/compat.h"

/* Of one walk. A fault is dear, so the first is the last. */
enum in_place {
	IN_PLACE_UNTRIED,
	IN_PLACE_WORKS,
	IN_PLACE_FAILS
};

/* Returns a number that stays until the process's mappings change, or 0 if there is none. */
static inline u32 sw_in_place_begin(enum in_place *state)
{
	u32 changes = compat_mm_changes(current->mm);

	*state = IN_PLACE_UNTRIED;
	return compat_mm_is_unchanged(current->mm, changes) ? changes + 1 : 0;
}

#ifdef CONFIG_X86
/* Only the kernel's own copy can tell whether this CPU has the process's tables loaded. */
static inline bool in_place_works(enum in_place *state, const void __user *address)
{
	u8 byte;

	if (unlikely(*state == IN_PLACE_UNTRIED))
		*state = copy_from_user_nmi(&byte, address, 1) ? IN_PLACE_FAILS : IN_PLACE_WORKS;
	return likely(*state == IN_PLACE_WORKS);
}

/* As env_skip_unchanged(). It stops at any address in the kernel's half. */
static __always_inline const struct cell *
sw_in_place_skip_unchanged(enum in_place *state, const struct cell *cell, const struct cell *end)
{
	if (cell == end || (s64)cell->address < 0 ||
	    !in_place_works(state, u64_to_user_ptr(cell->address)))
		return cell;
	pagefault_disable();
	if (!user_read_access_begin(u64_to_user_ptr(cell->address), CELL_BYTES))
		goto out;
	/* unsafe_get_user() takes a third more, where the compiler cannot jump with an output. */
	do {
		/* clang-format off */
		asm goto("1: cmpq %0, (%1)\n"
			 "jne %l[end_access]\n"
			 _ASM_EXTABLE_UA(1b, %l[fault])
			 : : "r"(cell->value), "r"(cell->address)
			 : "cc", "memory" : end_access, fault);
		/* clang-format on */
	} while (++cell < end && (s64)cell->address >= 0);
	goto end_access;
fault:
	*state = IN_PLACE_FAILS;
end_access:
	user_read_access_end();
out:
	pagefault_enable();
	return cell;
}
#else
static inline const struct cell *
sw_in_place_skip_unchanged(enum in_place *state, const struct cell *cell, const struct cell *end)
{
	return cell;
}
#endif

#endif
