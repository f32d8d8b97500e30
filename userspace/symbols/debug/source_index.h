/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the source line and the inlined calls at an address. A compilation unit, and then a
 * function, is indexed when an address first falls in it.
 */
#ifndef SYMBOLS_DEBUG_SOURCE_INDEX_H
#define SYMBOLS_DEBUG_SOURCE_INDEX_H

#include <elfutils/libdw.h>

#include "base/alloc.h"

/* The strings are libdw's. Any of them may be NULL. */
struct source_frame {
	const char *symbol;
	const char *directory; /* the compiler's, to put before a relative @file */
	const char *file;
	u32 line;
};

struct source_frames {
	VECTOR(struct source_frame) list;
};

#define SOURCE_LINES 1
#define SOURCE_INLINES 2

struct source_index;

/* @dwarf must outlive it. */
struct source_index *source_index_create(Dwarf *dwarf);
void source_index_destroy(struct source_index *index);
/*
 * Replaces @frames: innermost first, and none where nothing is known. Without SOURCE_INLINES
 * there is at most one, with the innermost line and no symbol.
 */
void source_index_find(struct source_index *index, u64 address, unsigned int wanted,
		       struct source_frames *frames);
/* Whether something that was needed so far could not be read. */
bool source_index_is_damaged(const struct source_index *index);

#endif
