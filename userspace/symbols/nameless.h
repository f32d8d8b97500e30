/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the files most of whose distinct frames have no names, and says what would give them some.
 */
#ifndef SYMBOLS_NAMELESS_H
#define SYMBOLS_NAMELESS_H

#include "base/intern.h"
#include "base/text.h"

struct counted_file {
	const char *path;
	u64 frames;
	u64 nameless;
	bool has_build_id;
};

/* All zeros is an empty one. */
struct nameless {
	struct intern_set paths;
	VECTOR(struct counted_file) files; /* by the number of the path, less 1 */
	u32 last; /* 1 + the index of the file that was counted last, or 0 */
};

/* Counts one frame. What is not a file, such as "[vdso]", is left out. */
void nameless_count(struct nameless *nameless, const char *path, bool has_build_id, bool is_named);
/*
 * Adds lines that begin with @prefix: on at most @limit files, and the remedy. Empties @nameless.
 */
void nameless_describe(struct nameless *nameless, const char *prefix, size_t limit,
		       struct buffer *text);

#endif
