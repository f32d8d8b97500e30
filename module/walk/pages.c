// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "walk/pages.h"

#define FETCHES_PER_CLOCK_READ 16

static void free_orphans(struct work_struct *work)
{
	struct user_pages *pages = container_of(work, struct user_pages, free_orphans);
	u32 next = pages->orphans_freed;

	/* Pairs with the release in orphan(), and the release here with get_pages(). */
	while (next != smp_load_acquire(&pages->orphans_added)) {
		folio_put(pages->orphans[next++ % MAX_ORPHANS]);
		smp_store_release(&pages->orphans_freed, next);
	}
}

static void kick(struct irq_work *work)
{
	schedule_work(&container_of(work, struct user_pages, kick)->free_orphans);
}

void sw_pages_init(struct user_pages *pages)
{
	pages->kick = IRQ_WORK_INIT_HARD(kick);
	INIT_WORK(&pages->free_orphans, free_orphans);
}

void sw_pages_deinit(struct user_pages *pages)
{
	irq_work_sync(&pages->kick);
	flush_work(&pages->free_orphans);
}

static noinline void orphan(struct user_pages *pages, struct folio *folio)
{
	pages->orphans[pages->orphans_added % MAX_ORPHANS] = folio;
	smp_store_release(&pages->orphans_added, pages->orphans_added + 1);
	irq_work_queue(&pages->kick);
}

static __always_inline void put(struct user_pages *pages, struct page *page)
{
	struct folio *folio = page_folio(page);

	if (unlikely(is_zone_device_page(page) || !atomic_add_unless(&folio->_refcount, -1, 1)))
		orphan(pages, folio);
}

void sw_pages_put_one(struct user_pages *pages, struct page *page)
{
	put(pages, page);
}

void sw_pages_end(struct user_pages *pages)
{
	for (u32 i = 0, count = pages->count; i < count; i++)
		put(pages, pages->held[i]);
	pages->count = 0;
}

/* Returns how many pages in a row are resident, and of ordinary memory. */
static __always_inline u32 get_pages(struct user_pages *pages, u64 start, u32 wanted,
				     struct page **to)
{
	u32 waiting = pages->orphans_added - smp_load_acquire(&pages->orphans_freed);
	u64 limit = TASK_SIZE_MAX;
	int count;

	/* There must be room for every page that is held to become an orphan. */
	if (unlikely(waiting >= MAX_ORPHANS - PAGE_BATCH || start >= limit))
		return 0;
	wanted = min_t(u64, wanted, (limit - start) >> PAGE_SHIFT);
	count = get_user_pages_fast_only(start, wanted, 0, to);
	for (int i = 0; i < count; i++) {
		if (likely(!is_zone_device_page(to[i])))
			continue;
		while (count > i)
			put(pages, to[--count]);
	}
	return max(count, 0);
}

struct page *sw_pages_get_one(struct user_pages *pages, u64 address)
{
	struct page *page;

	return get_pages(pages, address & PAGE_MASK, 1, &page) ? page : NULL;
}

bool sw_pages_fetch(struct user_pages *pages, u64 block, u32 wanted)
{
	u64 start = block & PAGE_MASK;

	wanted = DIV_ROUND_UP(wanted, PAGE_SIZE / BLOCK_BYTES);
	/* A walk that has used up one batch is likely to be a long one. */
	if (wanted == 1 && pages->fetches > 1 && start == pages->start + pages->count * PAGE_SIZE)
		wanted = 2 * pages->count + 1;
	sw_pages_end(pages);
	if (!(++pages->fetches % FETCHES_PER_CLOCK_READ) &&
	    ktime_get_mono_fast_ns() > pages->deadline)
		pages->late = true;
	if (pages->late)
		return false;
	pages->start = start;
	pages->count = get_pages(pages, start, min_t(u32, wanted, PAGE_BATCH), pages->held);
	return pages->count;
}
