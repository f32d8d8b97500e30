/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a machine's idioms in code. */
#ifndef UNWIND_IDIOMS_H
#define UNWIND_IDIOMS_H

#include "unwind/machine.h"

void idioms_paint(const struct machine *machine, const struct code_bytes *code,
		  struct canvas *canvas);

#endif
