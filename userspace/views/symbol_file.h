/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF library that has names and no code, for tools that take names from nowhere else. */
#ifndef VIEWS_SYMBOL_FILE_H
#define VIEWS_SYMBOL_FILE_H

#include "base/buffer.h"
#include "base/intern.h"

/* The offset in the file, which is also the address, of the function with the name @number. */
static inline u64 symbol_file_offset(u32 number)
{
	return 256 + 16ULL * number;
}

/* Puts one with a function for each of @names in the empty @file. */
void symbol_file_make(const struct intern_set *names, struct buffer *file);

#endif
