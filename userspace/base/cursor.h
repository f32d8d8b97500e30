/* SPDX-License-Identifier: GPL-2.0 */
/* Reads untrusted bytes. A read past the end gives 0 and sets @failed, which stays set. */
#ifndef BASE_CURSOR_H
#define BASE_CURSOR_H

#include <endian.h>
#include <string.h>

#include "base/types.h"

struct cursor {
	const u8 *bytes;
	size_t size;
	size_t at;
	bool big_endian;
	bool failed;
};

static inline struct cursor cursor_over(const u8 *bytes, size_t size)
{
	return (struct cursor){ .bytes = bytes, .size = size };
}

static inline size_t cursor_left(const struct cursor *cursor)
{
	return cursor->size - cursor->at;
}

/* The next byte to be read. An empty cursor may have no bytes at all. */
static inline const u8 *cursor_here(const struct cursor *cursor)
{
	return cursor->at ? cursor->bytes + cursor->at : cursor->bytes;
}

/* At most @size of the bytes of @whole, from @offset on. Positions are as in @whole. */
static inline struct cursor cursor_part(const struct cursor *whole, u64 offset, u64 size)
{
	u64 at = MIN(offset, whole->size);

	return (struct cursor){ whole->bytes, at + MIN(size, whole->size - at), at,
				whole->big_endian, false };
}

static inline void cursor_seek(struct cursor *cursor, u64 at)
{
	cursor->failed |= at > cursor->size;
	cursor->at = MIN(at, cursor->size);
}

/* An unsigned integer of @size bytes, at most 8. */
static inline u64 cursor_integer(struct cursor *cursor, size_t size)
{
	u64 value = 0;

	if (size > cursor_left(cursor)) {
		cursor->failed = true;
		return 0;
	}
	memcpy(&value, cursor->bytes + cursor->at, size);
	cursor->at += size;
	return cursor->big_endian && size > 1 ? be64toh(value) >> (64 - 8 * size) : le64toh(value);
}

static inline u64 sign_extend(u64 value, unsigned int bits)
{
	u64 sign = 1ULL << (bits - 1) % 64;

	return (value ^ sign) - sign;
}

static inline u64 cursor_leb128(struct cursor *cursor, bool is_signed)
{
	u64 value = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		u64 byte = cursor_integer(cursor, 1);

		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			return is_signed && shift + 7 < 64 ? sign_extend(value, shift + 7) : value;
	}
	cursor->failed = true;
	return 0;
}

#endif
