/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The records of one ring that are still to be taken. While the reader is slow, as it is with a
 * large file's tables to compile, they move to its own memory so that the ring stays free.
 */
#ifndef DEVICE_BACKLOG_H
#define DEVICE_BACKLOG_H

#include "device/sampler.h"

struct batch_of_records;

struct backlog {
	const struct ring *ring;
	u64 ring_size;
	u64 position; /* of the next record, in the terms of the ring's head */
	struct batch_of_records *first; /* or NULL: the next record is in the ring */
	struct batch_of_records *last;
	u64 *shared_room; /* the bytes that all backlogs together may still take */
};

static inline u64 ring_head(const struct ring *ring)
{
	/* Pairs with the module's ring_commit(). */
	return __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE);
}

/* Whole records from the position on, which is before @head. Valid until backlog_advance(). */
const void *backlog_peek(const struct backlog *backlog, u64 head, u64 *size);
void backlog_advance(struct backlog *backlog, u64 size);
/* Empties the ring as far as there is room, if it is filling. */
void backlog_relieve_ring(struct backlog *backlog);
void backlog_free(struct backlog *backlog);

#endif
