/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays of structures whose first member is a u64 address. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/types.h"

static inline u64 address_at(const void *items, size_t index, size_t item_size)
{
	return *(const u64 *)((const char *)items + index * item_size);
}

/* Stable, and linear in @count. */
void sort_by_address(void *items, size_t count, size_t item_size);

/* How many of the sorted items have an address of at most @address. */
static inline size_t count_up_to_address(const void *items, size_t count, size_t item_size,
					 u64 address)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (address_at(items, middle, item_size) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#endif
