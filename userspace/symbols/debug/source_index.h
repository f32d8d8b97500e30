/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the source line and the inlined calls at an address. A compilation unit, and then a
 * function, is indexed when an address first falls in it.
 */
#ifndef SYMBOLS_DEBUG_SOURCE_INDEX_H
#define SYMBOLS_DEBUG_SOURCE_INDEX_H

#include <elfutils/libdw.h>

#include "elf/span.h"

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

/* All zeros is an empty one. */
struct source_index {
	VECTOR(struct source_unit) units;
	VECTOR(struct source_function) functions;
	struct spans unit_spans;
	VECTOR(struct source_entry) levels; /* the next to look at on each level of a walk */
	bool is_damaged;
};

/* Fills the empty @index. @dwarf must outlive it. */
void source_index_read(struct source_index *index, Dwarf *dwarf);
/*
 * Replaces @frames, innermost first, with at least one. Without @inlines there is just one, with
 * no symbol. Returns false if anything that was needed so far could not be read.
 */
bool source_index_find(struct source_index *index, u64 address, bool lines, bool inlines,
		       struct source_frames *frames);

#endif
