/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sample that is walked when its wait begins, and sent when that ends: by then the thread has
 * the lock, and others wait for whatever it does. Needs interrupts off, and may run in NMI.
 */
#ifndef STACKWELL_HELD_H
#define STACKWELL_HELD_H

#include "sample/sample.h"

/* The bodies of the records, in chunks that any CPU takes and gives back without a lock. */
struct held_bodies {
	u64 claim;
	struct chunk *chunks;
	unsigned long *used;
	u32 count;
};

struct held_sample {
	struct stackwell_sample record;
	u32 first_chunk;
	bool is_urgent;
	atomic_t missing; /* of the walk and the end. A deferred walk can come second. */
	unsigned long *owner; /* is made 0 when this is free again */

	/* What the source learns later. */
	u64 address;
	u64 start;
	u64 end;
	u32 detail;
	u16 flags;
};

/* On failure, sw_held_deinit() undoes what was done. */
int sw_held_init(struct held_bodies *bodies, u64 bytes);
void sw_held_deinit(struct held_bodies *bodies);

/* Returns a sample of the current thread to go on with, or NULL if it gets only @ip. */
struct sample *sw_held_begin(struct sampler *sampler, struct held_sample *held, u64 now,
			     u64 overdraft, u64 ip);
/* Whether it is complete, and the brake has left it without a chain. Then it may begin again. */
bool sw_held_was_braked(struct held_sample *held);
/* Keeps the sample's record and the @body that follows it, which is NULL if there was no room. */
void sw_held_fill(struct sample *sample, const void *body);
/* Sends it, unless the wait was too short. */
void sw_held_end(struct sampler *sampler, struct held_sample *held, u64 now, u16 flags);

#endif
