/* SPDX-License-Identifier: GPL-2.0 */
/* Rules from the frame sizes that Go's runtime keeps, even in a stripped program. */
#ifndef UNWIND_GO_H
#define UNWIND_GO_H

#include "elf/go_table.h"
#include "unwind/machine.h"

/* Whether go_paint() has anything to say of it. */
bool go_describes(const struct go_function *function);
/* Returns where what it knows of @function ends. Takes from *@budget as cfi_paint() does. */
u64 go_paint(struct go_table *go, const struct isa *isa, const struct go_function *function,
	     struct canvas *canvas, u64 *budget);

#endif
