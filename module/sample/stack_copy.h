/* SPDX-License-Identifier: GPL-2.0 */
/* The current thread's registers and stack, for the reader to walk. May run in NMI. */
#ifndef STACKWELL_STACK_COPY_H
#define STACKWELL_STACK_COPY_H

#include "walk/env.h"

#define MIN_STACK_COPY (sizeof(struct stackwell_registers) + 2 * BLOCK_BYTES)

struct copy_request {
	void *to;
	u32 room; /* at least MIN_STACK_COPY */
	bool brief;
	u8 slot; /* of the thread's memo */
	const struct frame *first; /* where the reader is to go on, or NULL for the leaf */
};

/*
 * Writes the registers and the segments, and returns their size. Leaves in @env all the mappings
 * that they could lead to, and in @record why either is not complete.
 */
u32 sw_stack_copy(struct walk_env *env, const struct copy_request *request,
		  struct stackwell_sample *record);

#endif
