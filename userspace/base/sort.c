// SPDX-License-Identifier: GPL-2.0
#include "base/sort.h"

#include <string.h>

#include "base/alloc.h"

#define DIGIT_BITS 9
#define DIGITS (1U << DIGIT_BITS)
#define USUAL_ITEM_SIZE 24

static inline void sort_by_digit(char *to, const char *from, size_t count, size_t item_size,
				 int shift)
{
	size_t places[DIGITS] = { 0 }, total = 0;

	for (size_t i = 0; i < count; i++)
		places[(address_at(from, i, item_size) >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		size_t with_digit = places[digit];

		places[digit] = total;
		total += with_digit;
	}
	for (size_t i = 0; i < count; i++)
		memcpy(to + places[(address_at(from, i, item_size) >> shift) % DIGITS]++ *
				       item_size,
		       from + i * item_size, item_size);
}

void sort_by_address(void *items, size_t count, size_t item_size)
{
	char *from = items, *to, *spare;
	bool sorted = true;
	u64 varying = 0;

	for (size_t i = 1; i < count; i++) {
		u64 before = address_at(items, i - 1, item_size);
		u64 address = address_at(items, i, item_size);

		sorted &= before <= address;
		varying |= before ^ address;
	}
	if (sorted)
		return;

	to = spare = xreallocarray(NULL, count, item_size);
	for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
		char *next = from;

		if (!((varying >> shift) % DIGITS))
			continue;
		/* Symbols and spans have this size, and a constant one is copied inline. */
		if (item_size == USUAL_ITEM_SIZE)
			sort_by_digit(to, from, count, USUAL_ITEM_SIZE, shift);
		else
			sort_by_digit(to, from, count, item_size, shift);
		from = to;
		to = next;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
	free(spare);
}
