/* SPDX-License-Identifier: GPL-2.0 */
/* Growing bytes, be they text or binary. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <string.h>

#include "base/alloc.h"

#define VARINT_MAX_SIZE 10

/* A VECTOR of bytes. All zeros is an empty one. */
struct buffer {
	u8 *items;
	size_t count;
	size_t capacity;
};

/* Seven bits to a byte, the low ones first. Returns where they end. */
static inline u8 *store_varint(u8 *to, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to++ = value;
	return to;
}

static inline void put_varint(struct buffer *buffer, u64 value)
{
	vector_reserve(buffer, buffer->count + VARINT_MAX_SIZE);
	buffer->count = store_varint(buffer->items + buffer->count, value) - buffer->items;
}

static inline void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	vector_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

#endif
