/* SPDX-License-Identifier: GPL-2.0 */
/* The user part of a sample of the current thread. Needs the CPU's buffers. May run in NMI. */
#ifndef STACKWELL_USER_WALK_H
#define STACKWELL_USER_WALK_H

#include "sample/buffers.h"

/* What is to be done once the record is in the ring. */
struct user_walk {
	struct thread_memo *memo; /* or NULL */
	struct delta delta;
};

/*
 * Sets the record's fields about the user part, and leaves its nr_user words in the buffers.
 * @brief: keep to the small budget.
 */
struct user_walk sw_user_walk(struct cpu_buffers *buffers, struct sample *sample, bool brief);

#endif
