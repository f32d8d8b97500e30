/* SPDX-License-Identifier: GPL-2.0 */
/* Strings, text in a buffer, and the cleaning of names that come from other people's programs. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/buffer.h"

void text_add(struct buffer *text, const char *string);
void text_printf(struct buffer *text, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/*
 * Adds @string as one line of valid UTF-8 that cannot steer a terminal or reorder its
 * neighbours. Each byte that would is spelled \xNN. Clean text is added unchanged.
 */
void text_add_clean(struct buffer *text, const char *string);
/* Adds @string in quotes, for JSON that may stand in an HTML script element. It must be clean. */
void text_add_json(struct buffer *text, const char *string);
/* Adds @string as in CSV: quoted if it holds the separator or a quote. */
void text_add_field(struct buffer *text, const char *string, const char *separator);
void text_add_utf8(struct buffer *text, u32 point);
void text_add_number(struct buffer *text, u64 value);
/* Adds @number, which may have decimals, as "1,234,567.89". */
void text_add_grouped(struct buffer *text, const char *number);
/* Adds "1,234,567". */
void text_add_count(struct buffer *text, u64 count);
/* Adds "12.3 ms". */
void text_add_duration(struct buffer *text, u64 ns);
/* The whole as a C string, until the next change. */
const char *text_string(struct buffer *text);

static inline void text_add_char(struct buffer *text, char c)
{
	*vector_push(text) = c;
}

static inline double percent(u64 part, u64 whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static inline bool ends_with(const char *name, size_t length, const char *suffix)
{
	return length >= strlen(suffix) && !strcmp(name + length - strlen(suffix), suffix);
}

static inline bool starts_with(const char *name, const char *prefix)
{
	return !strncmp(name, prefix, strlen(prefix));
}

/* Whether @wanted is a function's @name, or that without its parameters or its source file. */
static inline bool function_is_called(const char *name, const char *wanted)
{
	const char *rest = starts_with(name, wanted) ? name + strlen(wanted) : NULL;

	return rest && (!*rest || *rest == '(' || starts_with(rest, " ("));
}

u64 hash_text(const char *text, u64 seed);

#endif
