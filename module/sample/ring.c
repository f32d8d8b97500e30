// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "alloc.h"
#include "compat/compat.h"
#include "sample/ring.h"

/* On failure, sw_ring_deinit() frees what there is. */
int sw_ring_init(struct ring *ring, u64 size, int node)
{
	gfp_t flags = (GFP_SAMPLER_PAGE | __GFP_ZERO) &
		      ~(COMPAT_MAPPED_PAGES_ARE_CHARGED ? 0 : __GFP_ACCOUNT);
	unsigned long count = size >> PAGE_SHIFT;

	ring->size = size;
	ring->woken_at_tail = ~0ULL;
	ring->pages = kvcalloc(1 + 2 * count, sizeof(*ring->pages), GFP_SAMPLER);
	if (!ring->pages)
		return -ENOMEM;
	for (unsigned long i = 0; i <= count; i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		ring->pages[i] = alloc_pages_node(node, flags, 0);
		if (!ring->pages[i])
			return -ENOMEM;
		if (i)
			ring->pages[count + i] = ring->pages[i];
		cond_resched();
	}
	ring->control = vmap(ring->pages, 1 + 2 * count, VM_MAP, PAGE_KERNEL);
	if (!ring->control)
		return -ENOMEM;
	ring->data = (u8 *)ring->control + PAGE_SIZE;
	return 0;
}

void sw_ring_deinit(struct ring *ring)
{
	if (!ring->pages)
		return;
	if (ring->control)
		vunmap(ring->control);
	for (unsigned long i = 0; i <= ring->size >> PAGE_SHIFT && ring->pages[i]; i++) {
		__free_page(ring->pages[i]);
		cond_resched();
	}
	kvfree(ring->pages);
}

int sw_ring_map(struct ring *ring, struct vm_area_struct *vma)
{
	unsigned long data = vma->vm_end - vma->vm_start - PAGE_SIZE;

	if (!(vma->vm_flags & VM_SHARED) || (data != ring->size && data != 2 * ring->size))
		return -EINVAL;
	compat_vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	for (unsigned long i = 0; i < vma_pages(vma); i++) {
		int error = vm_insert_page(vma, vma->vm_start + i * PAGE_SIZE, ring->pages[i]);

		if (error)
			return error;
		cond_resched();
	}
	return 0;
}

bool sw_ring_wants_reader(const struct ring *ring)
{
	u64 tail = atomic64_read(RING_POSITION(ring->control->tail));

	return atomic64_read(RING_POSITION(ring->head)) - tail >= ring->size / 4 ||
	       tail < atomic64_read(RING_POSITION(ring->urgent_head));
}
