/* SPDX-License-Identifier: GPL-2.0 */
/* A function of a Python or Ruby program, and the description that it is made from. */
#ifndef RUNTIME_FUNCTION_H
#define RUNTIME_FUNCTION_H

#include "base/alloc.h"
#include "base/cursor.h"

#define MAX_FIELD_TAGS 16
/* Marks code that is the interpreter's own. Its frames are left out of stacks. */
#define LINE_OF_HIDDEN (~0U)

/* By tag. A field that could not be read has no bytes, not even a pointer. */
struct function_description {
	struct cursor fields[MAX_FIELD_TAGS];
};

struct line_span {
	u64 start; /* a position, as the recipe emits them */
	u32 line; /* or 0 */
};

struct program_function {
	char *name; /* or NULL if it could not be read */
	char *file; /* or NULL for a method that is written in C */
	VECTOR(struct line_span) lines; /* sorted */
	u64 key;
	u32 described_at;
	u32 described_in; /* bytes */
	u8 language;
};

static inline u64 description_number(const struct function_description *description,
				     unsigned int tag)
{
	struct cursor field = description->fields[tag];

	return cursor_integer(&field, sizeof(u64));
}

/* From @start on, which is no less than the last. A negative @line is none. */
static inline void function_add_line(struct program_function *function, u64 start, u32 line)
{
	line = line >> 31 ? 0 : line;
	if (!function->lines.count || function->lines.items[function->lines.count - 1].line != line)
		*vector_push(&function->lines) = (struct line_span){ start, line };
}

#endif
