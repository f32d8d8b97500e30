/* SPDX-License-Identifier: GPL-2.0 */
/* Arrays of structures whose first member is a u64 address. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/types.h"

/* Stable, and linear in @count. */
void sort_by_address(void *items, size_t count, size_t item_size);
/* How many of the sorted items have an address of at most @address. */
size_t count_up_to_address(const void *items, size_t count, size_t item_size, u64 address);

#endif
