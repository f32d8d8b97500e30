/* SPDX-License-Identifier: GPL-2.0 */
/* The current thread's registers and stack, for the reader to walk. May run in NMI. */
#ifndef STACKWELL_STACK_COPY_H
#define STACKWELL_STACK_COPY_H

#include "sample/ring.h"
#include "walk/env.h"

#define MIN_STACK_COPY (sizeof(struct stackwell_registers) + 2 * BLOCK_BYTES)

/* Where the bytes that the reader keeps in one place went through the ring. */
struct kept_block {
	u64 position; /* or 0 */
	u64 used_by; /* the position of the latest copy that sent them, or referred to them */
};

struct copy_request {
	struct ring *ring;
	u32 offset; /* from the start of the ring's next record */
	u32 room; /* at least MIN_STACK_COPY */
	bool brief;
	u8 slot; /* of the thread's memo */
	struct kept_block *kept; /* or NULL. If it is set, the record must be sent. */
};

/*
 * Writes the registers and the segments, and returns their size. Leaves in @env all the mappings
 * that they could lead to, and in @record why either is not complete.
 */
u32 sw_stack_copy(struct walk_env *env, const struct copy_request *request,
		  struct stackwell_sample *record);

#endif
