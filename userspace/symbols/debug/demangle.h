/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SYMBOLS_DEBUG_DEMANGLE_H
#define SYMBOLS_DEBUG_DEMANGLE_H

/*
 * The C++ or Rust name that @symbol stands for, to be freed: as in perf, without parameters or
 * hashes. "@plt" stays. Returns NULL for any other symbol.
 */
char *demangle(const char *symbol);

#endif
