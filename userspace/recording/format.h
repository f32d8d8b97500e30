/* SPDX-License-Identifier: GPL-2.0 */
/* The file format's numbers, and its coding of integers and strings. See docs/format.md. */
#ifndef RECORDING_FORMAT_H
#define RECORDING_FORMAT_H

#include "base/buffer.h"
#include "base/cursor.h"

#define FORMAT_VERSION 1

#define FILE_MAGIC "STACKWEL"
#define FILE_HEADER_SIZE 16
#define CHUNK_MAGIC "\xf7SWc"
#define CHUNK_HEADER_SIZE 32

/* A reader refuses more than this, and so a writer does. */
#define LIMIT_CHUNK_BYTES (32U << 20)
#define LIMIT_CHUNK_SAMPLES (1U << 20)
#define LIMIT_WINDOW_LOG 23
#define LIMIT_EVENTS 1024U
#define LIMIT_PROPERTIES 1024U
#define LIMIT_OBJECTS (1U << 18)
#define LIMIT_THREADS (1U << 20)
#define LIMIT_LOCATIONS (1U << 21)
#define LIMIT_FUNCTIONS (1U << 20)
#define LIMIT_NODES (1U << 23)
#define LIMIT_TEXT_BYTES (64U << 20)
#define LIMIT_JIT_NAMES (1U << 21)
#define LIMIT_JIT_COPIES (1U << 22)
/* A writer cuts a longer string. */
#define LIMIT_STRING_BYTES (1U << 16)

enum chunk_type {
	CHUNK_EPOCH = 1, /* the next part of its epoch's zstd stream */
	CHUNK_JIT_NAMES, /* a zstd frame of its own, so that it can be read ahead */
	CHUNK_END,
};

enum section_type {
	SECTION_INFO = 1,
	SECTION_OBJECTS,
	SECTION_LOCATIONS,
	SECTION_NAMES,
	SECTION_NODES,
	SECTION_THREADS,
	SECTION_SAMPLES,
	SECTION_LOSSES,
	SECTION_JIT_NAMES,
	SECTION_COUNT
};

/* The columns of each section that has several. */
enum {
	INFO_FIXED,
	INFO_EVENTS,
	INFO_PROPERTIES
};
enum {
	LOCATION_OBJECT,
	LOCATION_OFFSET
};
enum {
	NAME_LOCATION,
	NAME_FUNCTION,
	NAME_START,
	NAME_TEXT
};
enum {
	NODE_PARENT,
	NODE_LOCATION
};
enum {
	THREAD_IDENTITY,
	THREAD_NAME,
	THREAD_CGROUP
};
enum {
	JIT_IMAGE,
	JIT_START,
	JIT_SIZE,
	JIT_SINCE,
	JIT_TEXT
};
enum {
	SAMPLE_CHANGES,
	SAMPLE_TIME,
	SAMPLE_USER_STACK,
	SAMPLE_KERNEL_STACK,
	SAMPLE_CONTEXT,
	SAMPLE_WEIGHT,
	SAMPLE_LOCK,
	SAMPLE_WAKER,
	SAMPLE_FIELDS,
	MAX_COLUMNS
};

/* The fields in which a sample differs from the one written before it. */
#define CHANGED_THREAD (1U << 0)
#define CHANGED_CPU (1U << 1)
#define CHANGED_KIND (1U << 2)
#define CHANGED_ENDS (1U << 3)
#define CHANGED_KERNEL_STACK (1U << 4)
#define CHANGED_WEIGHT (1U << 5)
#define CHANGED_LOCK (1U << 6)
/* These are not repeated from it. */
#define HAS_WAKER (1U << 7)
#define HAS_FIELDS (1U << 8)

#define OBJECT_HAS_NAMES (1U << 0)
#define OBJECT_IS_INTERPRETER (1U << 1)
#define OBJECT_LANGUAGE_SHIFT 2
#define OBJECT_LANGUAGE_MASK 0xf
#define OBJECT_IS_INLINED (1U << 6)
#define OBJECT_IS_GUESSED (1U << 7)
#define OBJECT_IS_GAP (1U << 8)

#define FUNCTION_HAS_NAME (1U << 0)
#define FUNCTION_IS_LOCKING (1U << 1)

enum {
	COUNTER_THROTTLED,
	COUNTER_UNPAIRED_WAITS,
	COUNTER_FIRST_LOSS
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
