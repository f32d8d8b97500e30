/* SPDX-License-Identifier: GPL-2.0 */
/* The current thread's registers and stack, for the reader to walk. May run in NMI. */
#ifndef STACKWELL_STACK_COPY_H
#define STACKWELL_STACK_COPY_H

#include "walk/env.h"
#include "sample/ring.h"

#define MIN_STACK_COPY (sizeof(struct stackwell_registers) + 2 * BLOCK_BYTES)
/* A program chooses the bounds of its stack, so the search through what is not resident has one. */
#define MAX_COPY_HOLES 4096

/* Where the bytes that the reader keeps in one place went through the ring. */
struct kept_block {
	u64 position; /* or 0 */
	u64 used_by; /* the position of the latest copy that sent them, or referred to them */
};

struct copy_request {
	struct ring *ring;
	u32 offset; /* from the start of the ring's next record */
	u32 room; /* at least MIN_STACK_COPY */
	u32 holes; /* unreadable blocks that may be passed over */
	struct kept_block *kept; /* or NULL. If it is set, the record must be sent. */
};

/* Writes the registers and the segments. Returns their size, and whether no limit cut them. */
u32 sw_stack_copy(struct walk_env *env, const struct copy_request *request, bool *is_whole);

#endif
