/* SPDX-License-Identifier: GPL-2.0 */
/* A sample's runtime frames, as segments. Needs the CPU's buffers. May run in NMI. */
#ifndef STACKWELL_RUNTIME_PART_H
#define STACKWELL_RUNTIME_PART_H

#include "sample/buffers.h"

#define MIN_RUNTIME_PART (sizeof(struct stackwell_segment) + sizeof(struct stackwell_runtime))

/*
 * Walks the runtime of @env, in the buffers that the native walk had. Writes at most @room bytes,
 * which is at least MIN_RUNTIME_PART, and returns how many. The record must then be sent.
 */
u32 sw_runtime_part(struct walk_env *env, struct sample *sample, bool brief, void *to, u64 room);

#endif
