/* SPDX-License-Identifier: GPL-2.0 */
/* Turns the rows of call frame information into rules. */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "unwind/cfi_program.h"
#include "unwind/machine.h"

#define KNOWN_ROW_BITS 8
#define NO_ROW 0xff

struct known_row {
	struct cfi_row row; /* with a cfa_kind of NO_ROW in an unused one */
	u16 rule; /* its number on the canvas */
	u8 suspicions;
	bool is_as_at_entry;
	bool is_frameless; /* as at an entry, or after an epilogue */
};

/* For one section and one canvas. A table has thousands of rows, but only a hundred that differ. */
struct cfi_painter {
	struct cfi_program program;
	struct known_row known[1 << KNOWN_ROW_BITS];
};

void cfi_painter_init(struct cfi_painter *painter, const struct isa *isa,
		      struct frame_section *section);
/*
 * Runs @function, and paints its rows between @start and @end. The size of its
 * instructions is taken from *@budget, and without enough it is all unsupported.
 * Returns the SUSPECT_ bits that apply. An impossible row is painted as unsupported.
 */
unsigned int cfi_paint(struct cfi_painter *painter, const struct machine *machine,
		       const struct fde_range *function, u64 start, u64 end, struct canvas *canvas,
		       u64 *budget);

#endif
