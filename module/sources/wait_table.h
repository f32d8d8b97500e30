/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Places for waits in progress, found by their owner. It takes no lock: only an owner, or whoever
 * holds its run queue, claims, writes or releases its places. A waker may read one that is changing
 * hands, so entries begin as zeros. May run in NMI.
 */
#ifndef STACKWELL_WAIT_TABLE_H
#define STACKWELL_WAIT_TABLE_H

#include <linux/hash.h>

#include "alloc.h"

#define WAIT_TABLE_WAYS 16

struct wait_table {
	unsigned long *owners; /* 0 in a free place */
	void *entries;
	u32 size;
	u64 claim;
};

static inline int sw_wait_table_init(struct wait_table *table, u32 size, size_t entry_size)
{
	if (!sw_memory_claim(&table->claim, (u64)size * (entry_size + sizeof(*table->owners)), 0))
		return -ENOMEM;
	table->size = size;
	table->owners = kvcalloc(size + WAIT_TABLE_WAYS, sizeof(*table->owners), GFP_SAMPLER);
	table->entries = kvcalloc(size + WAIT_TABLE_WAYS, entry_size, GFP_SAMPLER);
	return table->owners && table->entries ? 0 : -ENOMEM;
}

static inline void sw_wait_table_deinit(struct wait_table *table)
{
	kvfree(table->owners);
	kvfree(table->entries);
	sw_memory_unclaim(&table->claim);
}

static inline int sw_wait_table_first(const struct wait_table *table, unsigned long owner)
{
	return hash_long(owner, 24) & (table->size - 1);
}

/* The owner's next place after @after, or its first if that is -1. -1 if there is none. */
static inline int sw_wait_table_find(const struct wait_table *table, unsigned long owner, int after)
{
	int first = sw_wait_table_first(table, owner);

	for (int i = after < 0 ? first : after + 1; i < first + WAIT_TABLE_WAYS; i++) {
		if (READ_ONCE(table->owners[i]) == owner)
			return i;
	}
	return -1;
}

/* -1 if all the places that it could have are taken. */
static inline int sw_wait_table_claim(struct wait_table *table, unsigned long owner)
{
	int first = sw_wait_table_first(table, owner);

	for (int i = first; i < first + WAIT_TABLE_WAYS; i++) {
		if (!READ_ONCE(table->owners[i]) && !cmpxchg(&table->owners[i], 0, owner))
			return i;
	}
	return -1;
}

static inline void sw_wait_table_release(struct wait_table *table, int place)
{
	/* Pairs with the next owner's cmpxchg(): the entry has been read. */
	smp_store_release(&table->owners[place], 0);
}

#endif
