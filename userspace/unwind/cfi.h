/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the rows of call frame information into rules. */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "unwind/cfi_program.h"
#include "unwind/machine.h"

/*
 * Runs @function in @program, and paints its rows between @start and @end. The size of its
 * instructions is taken from *@budget, and without enough it is all unsupported.
 * Returns true if the entry is suspect: it has an impossible row, which is painted as unsupported,
 * or it says no more than that the return address is on top of the stack.
 */
bool cfi_paint(struct cfi_program *program, const struct machine *machine,
	       const struct fde_range *function, u64 start, u64 end, struct canvas *canvas,
	       u64 *budget);

#endif
