/* SPDX-License-Identifier: GPL-2.0 */
/* The user part of a sample of the current thread. Needs the CPU's buffers. May run in NMI. */
#ifndef STACKWELL_USER_WALK_H
#define STACKWELL_USER_WALK_H

#include "sample/buffers.h"

/*
 * Sets the record's ip, isa, image and user_end, and leaves the walk in the buffers. Unless it is
 * @brief, it takes at most @steps. Returns false if the thread has no user stack after all.
 */
bool sw_user_walk(struct cpu_buffers *buffers, struct sample *sample, bool brief, u32 steps);

#endif
