/* SPDX-License-Identifier: GPL-2.0 */
/* /proc/kallsyms. It is slow to read, so load it once, before the harness forks the tests. */
#ifndef SELFTESTS_KERNEL_SYMBOLS_H
#define SELFTESTS_KERNEL_SYMBOLS_H

#include "lib/system.h"

void kernel_symbols_load(void);
/* The symbol at or before @address. That of a module is followed by a tab and "[module]". */
const char *kernel_symbol_name(u64 address);
u64 kernel_symbol_address(const char *name);

#endif
