/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks a memo against the stack at its own addresses, which saves a reference to each page.
 * That is done only while no mapping has changed since pages.h found those addresses to be
 * ordinary memory, and only in an interrupt that is no NMI.
 */
#ifndef STACKWELL_IN_PLACE_H
#define STACKWELL_IN_PLACE_H

#include <linux/uaccess.h>
#include <stackwell/memo.h>

#include "compat/compat.h"

#define NO_LAYOUT 0

#ifdef CONFIG_X86_64
/*
 * Equal results, other than NO_LAYOUT, mean equal mappings. A change that begins later cannot put
 * other pages there before this CPU has answered the flush of its TLB.
 */
static inline u64 sw_mm_layout(struct mm_struct *mm)
{
	if (!COMPAT_MM_COUNTS_CHANGES || rwsem_is_locked(&mm->mmap_lock))
		return NO_LAYOUT;
	/* A writer counts its change, and then unlocks. */
	smp_rmb();
	return 1ULL << 32 | compat_mm_changes(mm);
}

/* clang-format off */
static __always_inline bool sw_cell_holds_in_place(const struct cell *cell)
{
	asm goto("1: cmpq %1, (%0); jne %l[changed]\n"
		 "2: cmpq %2, 8(%0); jne %l[changed]\n"
		 _ASM_EXTABLE_UA(1b, %l[changed])
		 _ASM_EXTABLE_UA(2b, %l[changed])
		 : : "r"(cell->address), "r"(cell->value[0]), "r"(cell->value[1]) : "cc" : changed);
	return true;
changed:
	return false;
}
/* clang-format on */

static __always_inline bool sw_four_cells_hold_in_place(const struct cell *cell)
{
	return sw_cell_holds_in_place(cell) && sw_cell_holds_in_place(cell + 1) &&
	       sw_cell_holds_in_place(cell + 2) && sw_cell_holds_in_place(cell + 3);
}

/* As memo_check(). A fault counts as a change. */
static inline u32 sw_memo_check_in_place(const struct memo *memo, u32 count)
{
	const struct cell *cell = memo->cells, *end = cell + count;

	stac();
	for (const struct cell *last = end - count % 16; cell < last; cell += 16) {
		if (!sw_four_cells_hold_in_place(cell) || !sw_four_cells_hold_in_place(cell + 4) ||
		    !sw_four_cells_hold_in_place(cell + 8) ||
		    !sw_four_cells_hold_in_place(cell + 12))
			break;
	}
	while (cell < end && sw_cell_holds_in_place(cell))
		cell++;
	clac();
	return cell - memo->cells;
}
#else
static inline u64 sw_mm_layout(struct mm_struct *mm)
{
	return NO_LAYOUT;
}

static inline u32 sw_memo_check_in_place(const struct memo *memo, u32 count)
{
	return 0;
}
#endif

#endif
