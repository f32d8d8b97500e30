/* SPDX-License-Identifier: GPL-2.0 */
/* Where a function ends, if nothing but its instructions can tell. */
#ifndef SYMBOLS_REACH_H
#define SYMBOLS_REACH_H

#include "base/cursor.h"

/*
 * How many bytes of @code lie before the last instruction's end that can be reached from the first,
 * without a call or a computed jump. @machine is as elf_file_machine() gives it. On
 * 32-bit arm, @encoding is the lowest bit of the function's symbol.
 */
u64 code_reach(unsigned int machine, u8 encoding, struct cursor code);

#endif
