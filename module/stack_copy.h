/* SPDX-License-Identifier: GPL-2.0 */
/* The current thread's registers and stack, for the reader to walk. May run in NMI. */
#ifndef STACKWELL_STACK_COPY_H
#define STACKWELL_STACK_COPY_H

#include "host.h"

#define MIN_STACK_COPY (sizeof(struct stackwell_registers) + 2 * BLOCK_BYTES)
/* A program chooses the bounds of its stack, so the search through what is not resident has one. */
#define MAX_COPY_HOLES 4096

/*
 * Writes the registers and the segments to @to, in at most @room bytes, which is at least
 * MIN_STACK_COPY. Passes over at most @holes unreadable blocks. Returns how many bytes it took;
 * *@is_whole says whether no limit stopped it.
 */
u32 stack_copy(struct walk_host *host, void *to, u32 room, u32 holes, bool *is_whole);

#endif
