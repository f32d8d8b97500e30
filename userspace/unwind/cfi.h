/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the rows of call frame information, as libdw works them out, into rules. */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include <elfutils/libdw.h>

#include "unwind/fde_ranges.h"
#include "unwind/machine.h"

/* One ELF file's .eh_frame and .debug_frame, each opened when first needed. */
struct cfi_source {
	Elf *elf;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame;
	Dwarf_CFI *debug_frame;
	bool tried_eh_frame;
	bool tried_debug_frame;
};

/* Leaves the Elf to its owner. */
void cfi_source_deinit(struct cfi_source *source);

/*
 * Paints the rows of @function. libdw reads a function's entry from its start for every row;
 * that work, in bytes, is taken from *@budget, and without any the rest is unsupported.
 * Returns true if the entry is suspect: it has an impossible row, which is painted as unsupported,
 * or it says no more than that the return address is on top of the stack.
 */
bool cfi_paint(struct cfi_source *source, const struct machine *machine,
	       const struct fde_range *function, struct canvas *canvas, u64 *budget);

#endif
