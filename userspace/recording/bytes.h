/* SPDX-License-Identifier: GPL-2.0 */
/* Integers and strings as a recording holds them: a buffer to write, a checked cursor to read. */
#ifndef RECORDING_BYTES_H
#define RECORDING_BYTES_H

#include <endian.h>
#include <string.h>

#include "base/alloc.h"
#include "recording/format.h"

#define VARINT_MAX_SIZE 10

/* A VECTOR of bytes. */
struct buffer {
	u8 *items;
	size_t count;
	size_t capacity;
};

/* A read past the end gives zeros and sets @failed, so that one check serves many reads. */
struct cursor {
	const u8 *next;
	const u8 *end;
	bool failed;
};

/* Differences are taken modulo 2^64; these give small ones of either sign small numbers. */
static inline u64 zigzag(u64 difference)
{
	return (difference << 1) ^ -(difference >> 63);
}

static inline u64 unzigzag(u64 number)
{
	return (number >> 1) ^ -(number & 1);
}

static inline void store_le32(u8 *to, u32 value)
{
	value = htole32(value);
	memcpy(to, &value, sizeof(value));
}

static inline u32 load_le32(const u8 *from)
{
	u32 value;

	memcpy(&value, from, sizeof(value));
	return le32toh(value);
}

static inline void put_varint(struct buffer *buffer, u64 value)
{
	size_t count = buffer->count;
	u8 *bytes;

	vector_reserve(buffer, count + VARINT_MAX_SIZE);
	bytes = buffer->items;
	for (; value >= 0x80; value >>= 7)
		bytes[count++] = value | 0x80;
	bytes[count++] = value;
	buffer->count = count;
}

static inline void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
	if (!size)
		return;
	vector_reserve(buffer, buffer->count + size);
	memcpy(buffer->items + buffer->count, bytes, size);
	buffer->count += size;
}

static inline void put_blob(struct buffer *buffer, const void *bytes, size_t size)
{
	put_varint(buffer, size);
	put_bytes(buffer, bytes, size);
}

/* NULL is written as the empty string. */
static inline void put_string(struct buffer *buffer, const char *text)
{
	put_blob(buffer, text, text ? strnlen(text, LIMIT_STRING_BYTES) : 0);
}

static inline struct cursor cursor_over(const u8 *bytes, size_t size)
{
	return (struct cursor){ .next = bytes, .end = size ? bytes + size : bytes };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->end - cursor->next;
}

static inline u64 get_varint(struct cursor *cursor)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64 && cursor->next != cursor->end; shift += 7) {
		u8 byte = *cursor->next++;

		value |= (u64)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	cursor->failed = true;
	return 0;
}

/* Returns @value if it is less than @bound. If not, the cursor fails. */
static inline u32 check_below(struct cursor *cursor, u64 value, u64 bound)
{
	if (value < bound)
		return value;
	cursor->failed = true;
	return 0;
}

static inline u32 get_below(struct cursor *cursor, u64 bound)
{
	return check_below(cursor, get_varint(cursor), bound);
}

static inline u32 get_u32(struct cursor *cursor)
{
	return get_below(cursor, 1ULL << 32);
}

/* Returns a cursor over the next blob, which is empty if that is longer than @max_size. */
static inline struct cursor get_blob(struct cursor *cursor, size_t max_size)
{
	u64 claimed = get_varint(cursor);
	size_t size = check_below(cursor, claimed, MIN(max_size, cursor_left(cursor)) + 1);
	struct cursor blob = cursor_over(cursor->next, size);

	cursor->next = blob.end;
	return blob;
}

#endif
