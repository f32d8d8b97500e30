/* SPDX-License-Identifier: GPL-2.0 */
/* Frame-pointer chains that no compiler made. */
#ifndef SELFTESTS_FORGERY_H
#define SELFTESTS_FORGERY_H

#include "lib/system.h"

/* Has room for the frame record of any architecture. */
struct forged_frame {
	uintptr_t words[32];
} __attribute__((aligned(16)));

/* How a walk ends at a null frame pointer, and at a misaligned one. On mips it is a mere number. */
#if defined(__mips__)
#define END_AT_NULL_FRAME STACKWELL_END_BAD_FRAME
#define END_AT_MISALIGNED_FRAME STACKWELL_END_UNREADABLE
#else
#define END_AT_NULL_FRAME STACKWELL_END_WHOLE
#define END_AT_MISALIGNED_FRAME STACKWELL_END_BAD_FRAME
#endif

u64 forged_frame_pointer(const struct forged_frame *frame);
void forge_caller(struct forged_frame *frame, u64 frame_pointer);
void forge_return_address(struct forged_frame *frame, u64 address);
/* A sound chain, whose frames all return into decoy(). */
void forge_chain(struct forged_frame *frames, size_t count);

/*
 * Reports to the parent and spins, with @frame_pointer as its caller's. It runs on a stack that
 * is below all that mmap() gives, so that any of that can pass for a frame nearer the root.
 */
void spin_under(u64 frame_pointer) __attribute__((noreturn));

#endif
