/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include "base/text.h"

static inline bool is_mangled(const char *symbol)
{
	return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
}

/*
 * The C++ or Rust name that @symbol stands for, to be freed: as in perf, without parameters or
 * hashes. "@plt" stays. Returns NULL for any other symbol.
 */
char *demangle(const char *symbol);
/* Or of a destructor. A C++ library has thousands of such pairs, and this is quicker. */
bool are_forms_of_a_constructor(const char *a, const char *b);

#endif
