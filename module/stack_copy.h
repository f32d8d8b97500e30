/* SPDX-License-Identifier: GPL-2.0 */
/* The current thread's registers and stack, for the reader to walk. May run in NMI. */
#ifndef STACKWELL_STACK_COPY_H
#define STACKWELL_STACK_COPY_H

#include "host.h"

#define MIN_STACK_COPY (sizeof(struct stackwell_registers) + 2 * BLOCK_BYTES)

/*
 * Writes the registers and the segments to @to, in at most @room bytes, which is at least
 * MIN_STACK_COPY. Returns how many it took; *@is_whole says whether that was enough.
 */
u32 stack_copy(struct walk_host *host, void *to, u32 room, bool *is_whole);

#endif
