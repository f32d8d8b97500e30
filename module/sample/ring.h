/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's records on their way to the reader. Only the owner of that CPU's buffers writes, maybe
 * in NMI. The reader can write all of it too, so nothing in it is trusted.
 */
#ifndef STACKWELL_RING_H
#define STACKWELL_RING_H

#include <linux/atomic.h>
#include <linux/mm_types.h>
#include <linux/stackwell.h>

struct ring {
	struct stackwell_ring *control;
	u8 *data; /* mapped twice in a row, so that no record is split */
	u64 size;
	u64 head;
	u64 urgent_head; /* the reader should not sleep before its tail is here */
	u64 woken_at_tail;
	struct page **pages;
};

int sw_ring_init(struct ring *ring, u64 size, int node);
void sw_ring_deinit(struct ring *ring);
int sw_ring_map(struct ring *ring, struct vm_area_struct *vma);
bool sw_ring_wants_reader(const struct ring *ring);

/* On a 32-bit machine, only the atomic operations take a position in one piece. */
#define RING_POSITION(place) ((atomic64_t *)&(place))

static inline u64 sw_ring_room(const struct ring *ring)
{
	/* Pairs with the reader's release of the tail: it has read what is to be overwritten. */
	u64 used = ring->head - atomic64_read_acquire(RING_POSITION(ring->control->tail));

	return used <= ring->size ? ring->size - used : 0;
}

static inline void *sw_ring_next_record(const struct ring *ring)
{
	return ring->data + (ring->head & (ring->size - 1));
}

/* Returns whether to wake the reader. */
static inline bool sw_ring_commit(struct ring *ring, u32 size, bool urgent)
{
	u64 tail = atomic64_read(RING_POSITION(ring->control->tail));
	u64 head = ring->head + size;

	atomic64_set(RING_POSITION(ring->head), head);
	/* Pairs with the reader's acquire of the head. */
	atomic64_set_release(RING_POSITION(ring->control->head), head);
	if (urgent)
		atomic64_set(RING_POSITION(ring->urgent_head), head);
	else if (head - tail < ring->size / 4 || tail == ring->woken_at_tail)
		return false;
	ring->woken_at_tail = tail;
	return true;
}

#endif
