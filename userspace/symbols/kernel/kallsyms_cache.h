/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps the running kernel's symbols in /run/stackwell until the next boot. The kernel takes
 * longer to list them than a short recording takes for all else. Only root has this cache.
 */
#ifndef SYMBOLS_KERNEL_KALLSYMS_CACHE_H
#define SYMBOLS_KERNEL_KALLSYMS_CACHE_H

#include "symbols/kernel/code.h"
#include "symbols/kernel/kallsyms.h"

/*
 * Fills in the empty @kallsyms, and @listed with the code that the kernel had when they were read.
 * Returns false, and leaves both empty, if there is no sound cache or the addresses are now hidden.
 */
bool kallsyms_cache_load(struct kallsyms *kallsyms, struct kernel_code *listed);
/* Fails silently. */
void kallsyms_cache_save(const struct kallsyms *kallsyms, const struct kernel_code *listed);

#endif
