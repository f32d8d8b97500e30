// SPDX-License-Identifier: GPL-2.0
#include "runtime/python.h"

#include <string.h>

#include "base/text.h"

/* Bytes of a file's name that were not UTF-8 are kept as these code points plus the byte. */
#define ESCAPED_BYTES 0xdc00

#define CODE_UNIT 2
#define NO_LINE_IN_3_10 (-128)

/* The first byte of an entry in the table of 3.11: a set bit, one of these, and a length. */
enum entry_kind {
	ENTRY_ONE_LINE = 10, /* and the next two: a delta of 0, 1 or 2. Those before have none. */
	ENTRY_NO_COLUMNS = 13,
	ENTRY_LONG,
	ENTRY_NO_LINE,
};

static void add_utf8(struct buffer *text, u32 point)
{
	if ((point & ~0xffU) == ESCAPED_BYTES)
		text_add_char(text, (char)point);
	else
		text_add_utf8(text, point);
}

static bool is_ascii(struct cursor characters)
{
	u64 bits = 0;

	while (cursor_left(&characters) >= sizeof(bits))
		bits |= cursor_integer(&characters, sizeof(bits));
	bits |= cursor_integer(&characters, cursor_left(&characters));
	return !(bits & 0x8080808080808080ULL);
}

static char *string_field(const struct function_description *description, unsigned int tag)
{
	u64 width = description_number(description, tag + 1);
	struct cursor characters = description->fields[tag];
	struct buffer text = { 0 };

	if (!characters.bytes || (width != 1 && width != 2 && width != 4))
		return NULL;
	if (width == 1 && is_ascii(characters))
		return xstrndup((const char *)characters.bytes, characters.size);
	while (cursor_left(&characters) >= width)
		add_utf8(&text, cursor_integer(&characters, width));
	text_add_char(&text, '\0');
	return (char *)text.items;
}

static void read_pairs_of_3_9(struct program_function *function, struct cursor *table, u32 line)
{
	for (u64 position = PYTHON_POSITION_BIAS; cursor_left(table) >= 2;) {
		position += cursor_integer(table, 1);
		line += sign_extend(cursor_integer(table, 1), 8);
		function_add_line(function, position, line);
	}
}

static void read_pairs_of_3_10(struct program_function *function, struct cursor *table, u32 line)
{
	for (u64 position = PYTHON_POSITION_BIAS, size; cursor_left(table) >= 2; position += size) {
		s32 delta;

		size = cursor_integer(table, 1);
		delta = (s32)sign_extend(cursor_integer(table, 1), 8);
		line += delta == NO_LINE_IN_3_10 ? 0 : delta;
		function_add_line(function, position, delta == NO_LINE_IN_3_10 ? 0 : line);
	}
}

/* Six bits to a byte, the low ones first; then the lowest of all is the sign. */
static u32 read_delta(struct cursor *table)
{
	u32 value = 0, byte = 0x40;

	for (u32 shift = 0; byte & 0x40 && shift < 32; shift += 6) {
		byte = cursor_integer(table, 1);
		value |= (byte & 0x3f) << shift;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

static void read_entries(struct program_function *function, struct cursor *table, u32 line)
{
	for (u64 position = PYTHON_POSITION_BIAS; cursor_left(table);) {
		u32 first = cursor_integer(table, 1), kind = first >> 3 & 0xf;

		/* The columns, which are skipped, never have this bit. */
		if (!(first & 0x80))
			continue;
		if (kind == ENTRY_NO_COLUMNS || kind == ENTRY_LONG)
			line += read_delta(table);
		else if (kind >= ENTRY_ONE_LINE && kind != ENTRY_NO_LINE)
			line += kind - ENTRY_ONE_LINE;
		function_add_line(function, position, kind == ENTRY_NO_LINE ? 0 : line);
		position += ((first & 7) + 1ULL) * CODE_UNIT;
	}
}

void python_function(struct program_function *function,
		     const struct function_description *description,
		     const struct interpreter *interpreter)
{
	u32 line = description_number(description, PYTHON_FIRST_LINE);
	struct cursor table = description->fields[PYTHON_LINE_TABLE];

	function->file = string_field(description, PYTHON_FILE);
	function->name = function->file ? string_field(description, PYTHON_NAME) : NULL;
	/* From 3.13 on, the interpreter puts a frame of its own under each __init__(). */
	if (!line && function->name && !strcmp(function->file, "__init__")) {
		*vector_push(&function->lines) = (struct line_span){ 0, LINE_OF_HIDDEN };
	} else if (table.bytes) {
		function_add_line(function, 0, line);
		if (interpreter->minor >= 11)
			read_entries(function, &table, line);
		else if (interpreter->minor == 10)
			read_pairs_of_3_10(function, &table, line);
		else
			read_pairs_of_3_9(function, &table, line);
	}
}
