/* SPDX-License-Identifier: GPL-2.0 */
/* Integers and strings as a recording holds them. */
#ifndef RECORDING_BYTES_H
#define RECORDING_BYTES_H

#include <endian.h>
#include <string.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "recording/format.h"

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

static inline u64 get_varint(struct cursor *cursor)
{
	return cursor_leb128(cursor, false);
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
	struct cursor blob = cursor_over(cursor_here(cursor), size);

	cursor->at += size;
	return blob;
}

#endif
