/* SPDX-License-Identifier: GPL-2.0 */
/* The stretches of code that call frame information describes: as a rule, one per function. */
#ifndef ELF_FDE_RANGES_H
#define ELF_FDE_RANGES_H

#include "elf/frame_section.h"

/* All zeros is an empty one. */
struct fde_ranges {
	VECTOR(struct fde_range) list; /* sorted; none empty, none overlapping */
	bool is_whole; /* it has all of a section's */
};

/*
 * Fills the empty @ranges from @elf's .eh_frame, found by program header if there are no sections,
 * and from its .debug_frame. What is damaged is left out.
 */
void fde_ranges_read(struct fde_ranges *ranges, Elf *elf);
/*
 * Makes @ranges, which are for @section alone, hold at least those between @start and @end, and
 * the next on either side. Only a section without an index is gone through, and only once.
 */
void fde_ranges_cover(struct fde_ranges *ranges, struct frame_section *section, u64 start, u64 end);
/* The index of the first range that ends after @address, or the count. */
size_t fde_ranges_search(const struct fde_ranges *ranges, u64 address);

#endif
