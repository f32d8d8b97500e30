// SPDX-License-Identifier: GPL-2.0
#include "device/backlog.h"

#include <string.h>

struct batch_of_records {
	struct batch_of_records *next;
	u64 start;
	u64 size;
	u64 records[];
};

static const void *ring_at(const struct backlog *backlog, u64 position)
{
	return backlog->ring->data + (position & (backlog->ring_size - 1));
}

static void release_ring(const struct backlog *backlog, u64 tail)
{
	/* Pairs with the module's ring_room(). */
	__atomic_store_n(&backlog->ring->control->tail, tail, __ATOMIC_RELEASE);
}

const void *backlog_peek(const struct backlog *backlog, u64 head, u64 *size)
{
	const struct batch_of_records *batch = backlog->first;

	if (!batch) {
		*size = MIN(head - backlog->position, backlog->ring_size);
		return ring_at(backlog, backlog->position);
	}
	*size = MIN(head, batch->start + batch->size) - backlog->position;
	return (const u8 *)batch->records + (backlog->position - batch->start);
}

static void drop_first(struct backlog *backlog)
{
	struct batch_of_records *batch = backlog->first;

	backlog->first = batch->next;
	*backlog->shared_room += batch->size;
	free(batch);
}

void backlog_advance(struct backlog *backlog, u64 size)
{
	backlog->position += size;
	if (!backlog->first)
		release_ring(backlog, backlog->position);
	else if (backlog->position == backlog->first->start + backlog->first->size)
		drop_first(backlog);
}

/* The bytes of the whole records from @tail on that fit into @room. */
static u64 records_within(const struct backlog *backlog, u64 tail, u64 room)
{
	u64 size = 0;

	while (size < room) {
		const struct stackwell_record *record = ring_at(backlog, tail + size);

		if (!record->size || record->size % 8 || record->size > room - size)
			break;
		size += record->size;
	}
	return size;
}

void backlog_relieve_ring(struct backlog *backlog)
{
	u64 tail = backlog->ring->control->tail, size = ring_head(backlog->ring) - tail;
	struct batch_of_records *batch;

	size = MIN(size, MIN(*backlog->shared_room, backlog->ring_size));
	size = size < backlog->ring_size / 16 ? 0 : records_within(backlog, tail, size);
	if (!size)
		return;
	batch = xmalloc(sizeof(*batch) + size);
	*batch = (struct batch_of_records){ .start = tail, .size = size };
	memcpy(batch->records, ring_at(backlog, tail), size);
	release_ring(backlog, tail + size);
	*backlog->shared_room -= size;
	*(backlog->first ? &backlog->last->next : &backlog->first) = batch;
	backlog->last = batch;
}

void backlog_free(struct backlog *backlog)
{
	while (backlog->first)
		drop_first(backlog);
}
