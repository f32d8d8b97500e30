/* SPDX-License-Identifier: GPL-2.0 */
/* A function of a program that a runtime runs, and the description that it is made from. */
#ifndef RUNTIME_FUNCTION_H
#define RUNTIME_FUNCTION_H

#include <stackwell/portable.h>

#include "base/alloc.h"
#include "base/cursor.h"
#include "base/sort.h"

#define MAX_FIELD_TAGS 16
/* Marks code that is the interpreter's own. Its frames are left out of stacks. */
#define LINE_OF_HIDDEN (~0U)
/* These go with a frame's line. */
#define LINE_INLINED (1U << 31)
#define LINE_GUESSED (1U << 30) /* it is inlined near the sampled instruction, if not at it */
#define LINE_NUMBER(line) ((line) % LINE_GUESSED)

/* By tag. A field that could not be read has no bytes, not even a pointer. */
struct function_description {
	struct cursor fields[MAX_FIELD_TAGS];
	struct cursor all; /* for description_next(), where a tag comes more than once */
};

enum role {
	ROLE_FUNCTION,
	ROLE_STUB, /* code that the runtime has generated, and that does work of its own */
	ROLE_OWN_STUB, /* one that only leads to the program's frames */
	ROLE_THREAD, /* no frame, but the second chain of a recipe that names code */
	ROLE_DOUBTFUL_THREAD, /* its name may have been read from another object */
	ROLE_SOURCE, /* no frame, but a stretch of text that is a part of a function */
	/* The rest are places in compiled code, and stand for their parts. */
	ROLE_SITE,
	ROLE_GUESSED_SITE, /* only its outermost part is certain, and not the position in that */
	ROLE_LEAF_CALL, /* likewise, at a call of something other than the program's functions */
	ROLE_COMPILED, /* all of a function's code, whose lines are the numbers of its places */
};

/* Where compiled code is in one of its parts. The first part is the function that was compiled. */
struct code_place {
	u32 part;
	u32 position;
	u32 caller; /* the number of an earlier place, from 1; or 0 unless the part is inlined */
};

struct line_span {
	u64 start; /* a position, as the recipe emits them */
	u32 line; /* or 0 */
};

struct program_function {
	char *name; /* or NULL if it could not be read */
	char *file; /* or NULL for a method that is written in C */
	VECTOR(struct line_span) lines; /* sorted */
	VECTOR(u64) parts; /* described frames; of a site, from the leaf */
	VECTOR(u64) expanded; /* a site's parts, as words of a merged chain */
	u32 expanded_in; /* the generation in which those hold, or 0 */
	VECTOR(struct code_place) places;
	VECTOR(u8) unfinished; /* what its language keeps until all of its parts are known */
	u64 key; /* or 0 if another has the same word */
	u64 word; /* its described frame at position 0 */
	/* A frame of the native chain, unlike a part, has this added to its position. */
	u32 first_position;
	u32 nr_positions; /* if not 0, no such frame lies beyond */
	u32 described_at;
	u32 described_in; /* bytes */
	u8 language;
	u8 role;
	bool has_waited; /* it was left unfinished by an earlier sample */
};

static inline u64 description_number(const struct function_description *description,
				     unsigned int tag)
{
	struct cursor field = description->fields[tag];

	return cursor_integer(&field, sizeof(u64));
}

/* Takes the first field off @all. Returns false if there is none. */
static inline bool description_next(struct cursor *all, u8 *tag, struct cursor *bytes)
{
	struct stackwell_field field;

	if (cursor_left(all) < sizeof(field))
		return false;
	memcpy(&field, cursor_here(all), sizeof(field));
	if (STACKWELL_FIELD_BYTES(field) > cursor_left(all) - sizeof(field))
		return false;
	*tag = field.tag;
	*bytes = cursor_over(cursor_here(all) + sizeof(field) + field.skipped, field.size);
	all->at += sizeof(field) + STACKWELL_FIELD_BYTES(field);
	return true;
}

/* The character that two units of UTF-16 make together, or 0 if they are no surrogate pair. */
static inline u32 surrogate_pair(u32 first, u32 second)
{
	if (first >> 10 != 0xd800 >> 10 || second >> 10 != 0xdc00 >> 10)
		return 0;
	return 0x10000 + ((first & 0x3ff) << 10 | (second & 0x3ff));
}

/* From @start on, unless false data puts that before the last. A negative @line is none. */
static inline void function_add_line(struct program_function *function, u64 start, u32 line)
{
	const struct line_span *last =
		function->lines.count ? &function->lines.items[function->lines.count - 1] : NULL;

	line = line >= LINE_GUESSED ? 0 : line;
	if (!last || (last->line != line && last->start <= start))
		*vector_push(&function->lines) = (struct line_span){ start, line };
}

static inline u32 function_line(const struct program_function *function, u64 position)
{
	size_t count = count_up_to_address(function->lines.items, function->lines.count,
					   sizeof(struct line_span), position);

	return count ? function->lines.items[count - 1].line : 0;
}

#endif
