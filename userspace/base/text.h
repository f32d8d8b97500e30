/* SPDX-License-Identifier: GPL-2.0 */
/* Growing strings, and the cleaning of names that come from other people's programs. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/alloc.h"

/* All zeros is an empty one. It may hold any bytes. */
struct text {
	char *items;
	size_t count;
	size_t capacity;
};

void text_add_bytes(struct text *text, const void *bytes, size_t size);
void text_add(struct text *text, const char *string);
void text_printf(struct text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
/*
 * Adds @string as one line of valid UTF-8 that cannot steer a terminal or reorder its
 * neighbours. Each byte that would is spelled \xNN. Clean text is added unchanged.
 */
void text_add_clean(struct text *text, const char *string);
/* Adds @string in quotes, for JSON that may stand in an HTML script element. It must be clean. */
void text_add_json(struct text *text, const char *string);
void text_add_number(struct text *text, u64 value);
/* Seven bits to a byte, the low ones first. */
void text_add_varint(struct text *text, u64 value);
/* The whole as a C string, until the next change. */
const char *text_string(struct text *text);

static inline void text_add_char(struct text *text, char c)
{
	*vector_push(text) = c;
}

#endif
