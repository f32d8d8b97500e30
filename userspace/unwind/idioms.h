/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a machine's idioms in code. */
#ifndef UNWIND_IDIOMS_H
#define UNWIND_IDIOMS_H

#include "unwind/machine.h"

/* @text is written as an idiom's bytes are. */
bool code_begins_with(const struct code_bytes *code, const char *text);
/* Returns the first address at which @code has those bytes, or its end. */
u64 code_find(const struct code_bytes *code, const char *text);
/* Looks for the first @count of them, or for all if that is 0. */
void idioms_paint(const struct machine *machine, size_t count, const struct code_bytes *code,
		  struct canvas *canvas);

#endif
