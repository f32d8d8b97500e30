/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the module reads a program's memory: it finds a resident page in the current process's page
 * tables, takes a reference, and reads the kernel's mapping of it. So no fault is taken, and no
 * device or kernel address can be reached. Needs interrupts off, and may run in NMI.
 */
#ifndef STACKWELL_PAGES_H
#define STACKWELL_PAGES_H

#include <linux/irq_work.h>
#include <linux/mm.h>
#include <linux/workqueue.h>
#include <stackwell/portable.h>

#include "arch/arch.h"
#include "compat/compat.h"
#include "walk/plain_tables.h"

#define PAGE_BATCH 32
#define SCATTERED_BATCH 32
#define SCATTERED_PAGES 96
#define SCATTERED_PLACES 1024
#define MAX_ORPHANS 256
#define NO_BLOCK 1
/* The kernel has no lasting mapping of high memory, so a walk reads a copy of such a block. */
#define HIGH_BLOCK_WORDS (IS_ENABLED(CONFIG_HIGHMEM) ? BLOCK_BYTES / sizeof(u64) : 1)

/* A runtime's objects lie on dozens of pages. Each has the place that its address gives it. */
struct scattered_pages {
	struct scattered_place {
		u64 block; /* or NO_BLOCK */
		const void *bytes;
	} places[SCATTERED_PLACES];
	struct scattered_hold {
		struct folio *folio;
		struct scattered_place *place; /* which a later one may have taken */
	} holds[SCATTERED_PAGES];
	struct plain_tables tables;
	u32 count; /* of the holds */
	u32 batch_end; /* the count at which the limits are next looked at */
	u32 fetches_left; /* after which the walk is late */
	u64 copy[HIGH_BLOCK_WORDS];
};

struct user_pages {
	u64 start; /* of held[0] */
	u32 count;
	u32 fetches;
	u64 deadline;
	bool late; /* a read was refused for lack of time */
	struct page *held[PAGE_BATCH];
	u64 copy[HIGH_BLOCK_WORDS];

	/* Pages whose last reference was ours. Freeing takes locks, so a worker does it. */
	struct folio *orphans[MAX_ORPHANS];
	u32 orphans_added;
	u32 orphans_freed;
	struct irq_work kick;
	struct work_struct free_orphans;

	struct scattered_pages scattered;
};

void sw_pages_init(struct user_pages *pages);
void sw_pages_deinit(struct user_pages *pages);

static inline void sw_pages_begin(struct user_pages *pages, u64 deadline)
{
	pages->fetches = 0;
	pages->deadline = deadline;
	pages->late = false;
}

/*
 * Where page tables are freed after an interrupt to the CPUs that use them, ours has to be one of
 * those. In the middle of a context switch, or while the kernel patches its text, it is not.
 */
static inline bool sw_pages_are_reachable(void)
{
	return !ARCH_FREES_TABLES_BY_INTERRUPT ||
	       cpumask_test_cpu(smp_processor_id(), mm_cpumask(current->mm));
}

/* Lets go of what sw_pages_block() has fetched. */
void sw_pages_end(struct user_pages *pages);
bool sw_pages_fetch(struct user_pages *pages, u64 block, u32 wanted);
/* From a page that is held. Returns false after a memory error. */
bool sw_pages_copy(void *to, struct page *page, u32 offset, u32 size);

/* As env_block(). */
static inline const void *sw_pages_block(struct user_pages *pages, u64 block, u32 wanted)
{
	u64 index = (block - pages->start) >> PAGE_SHIFT;

	if (index >= pages->count) {
		if (!sw_pages_fetch(pages, block, wanted))
			return NULL;
		index = (block - pages->start) >> PAGE_SHIFT;
	}
	if (!PageHighMem(pages->held[index]))
		return page_address(pages->held[index]) + offset_in_page(block);
	sw_pages_copy(pages->copy, pages->held[index], offset_in_page(block), BLOCK_BYTES);
	return pages->copy;
}

/* Lets go of what sw_pages_scattered_block() has fetched. */
void sw_pages_end_scattered(struct user_pages *pages);
const void *sw_pages_fetch_scattered(struct user_pages *pages, u64 block);

static inline struct scattered_place *sw_pages_place_of(struct user_pages *pages, u64 block)
{
	return &pages->scattered.places[block / BLOCK_BYTES % SCATTERED_PLACES];
}

/* As env_scattered_block(). */
static inline const void *sw_pages_scattered_block(struct user_pages *pages, u64 block)
{
	const struct scattered_place *place = sw_pages_place_of(pages, block);

	if (unlikely(place->block != block))
		return sw_pages_fetch_scattered(pages, block);
	/* This spares the caller its test. */
	if (!place->bytes)
		__builtin_unreachable();
	return place->bytes;
}

/* One page apart from those, or NULL. */
struct page *sw_pages_get_one(struct user_pages *pages, u64 address, bool *is_executable);
void sw_pages_put_one(struct user_pages *pages, struct page *page);
/* Copies bytes that lie within one page. Returns whether it could. */
bool sw_pages_read(struct user_pages *pages, u64 address, void *to, u32 size);

#endif
