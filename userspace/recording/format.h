/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers of the file format, for its writer and its reader. docs/format.md describes it. */
#ifndef RECORDING_FORMAT_H
#define RECORDING_FORMAT_H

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

#define FUNCTION_HAS_NAME (1U << 0)
#define FUNCTION_IS_LOCKING (1U << 1)

enum {
	COUNTER_THROTTLED,
	COUNTER_UNPAIRED_WAITS,
	COUNTER_FIRST_LOSS
};

#endif
