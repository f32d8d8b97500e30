/* SPDX-License-Identifier: GPL-2.0 */
/* The stretches of code that call frame information describes: as a rule, one per function. */
#ifndef UNWIND_FDE_RANGES_H
#define UNWIND_FDE_RANGES_H

#include <libelf.h>

#include "base/alloc.h"

struct fde_range {
	u64 start; /* virtual addresses, as in the file's program headers */
	u64 end;
	u32 entry_size; /* in bytes of its section */
	bool in_debug_frame; /* not in .eh_frame */
};

struct fde_ranges {
	VECTOR(struct fde_range) list; /* sorted; none empty, none overlapping */
};

/*
 * Adds the ranges of @elf's .eh_frame, found by program header if there are no sections, and of
 * its .debug_frame. Call it again to add a debug file's. What is damaged is left out.
 */
void fde_ranges_add(struct fde_ranges *ranges, Elf *elf);
/* The index of the first range that ends after @address, or the count. */
size_t fde_ranges_search(const struct fde_ranges *ranges, u64 address);

#endif
