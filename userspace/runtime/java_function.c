// SPDX-License-Identifier: GPL-2.0
#include <stackwell/words.h>

#include "base/text.h"
#include "runtime/hotspot.h"

#define LONG_ENTRY 0xff
#define FIRST_CONTINUING_BYTE 192
#define MAX_NUMBER_BYTES 5
#define SURROGATE_PAIR_BYTES 6

/* A class file spells a character beyond the first plane as two of three bytes each. */
static bool add_surrogate_pair(struct buffer *text, const u8 *at, size_t left)
{
	u32 point;

	if (left < SURROGATE_PAIR_BYTES || at[0] != 0xed || (at[1] & 0xf0) != 0xa0 ||
	    at[3] != 0xed || (at[4] & 0xf0) != 0xb0)
		return false;
	point = 0x10000 +
		((at[1] & 0xf) << 16 | (at[2] & 0x3f) << 10 | (at[4] & 0xf) << 6 | (at[5] & 0x3f));
	text_add_utf8(text, point);
	return true;
}

static void add_symbol(struct buffer *text, const u8 *bytes, size_t size, char for_slash)
{
	for (size_t i = 0; i < size && bytes[i]; i++) {
		if (add_surrogate_pair(text, bytes + i, size - i))
			i += SURROGATE_PAIR_BYTES - 1;
		else
			text_add_char(text, (char)(bytes[i] == '/' ? for_slash : bytes[i]));
	}
}

/* A hidden class's name ends with its address, which differs from run to run. */
static size_t class_name_size(struct cursor class)
{
	const u8 *suffix = memmem(class.bytes, class.size, "+0x", strlen("+0x"));

	return suffix ? (size_t)(suffix - class.bytes) : class.size;
}

static s32 read_signed(struct cursor *table, bool has_no_zeros)
{
	u32 sum = 0, byte = FIRST_CONTINUING_BYTE;

	for (int i = 0; i < MAX_NUMBER_BYTES && byte >= FIRST_CONTINUING_BYTE; i++) {
		byte = cursor_integer(table, 1);
		sum += (byte - has_no_zeros) << 6 * i;
	}
	return (s32)(sum >> 1 ^ -(sum & 1));
}

/* Its entries are differences, in the order of the class file, which need not be the code's. */
static void read_lines(struct program_function *function, struct cursor table, u32 version)
{
	u32 position = 0, line = 0;

	for (u32 byte; (byte = cursor_integer(&table, 1));) {
		position +=
			byte == LONG_ENTRY ? (u32)read_signed(&table, version >= 20) : byte >> 3;
		line += byte == LONG_ENTRY ? (u32)read_signed(&table, version >= 20) : byte & 7;
		if (!table.failed)
			*vector_push(&function->lines) = (struct line_span){ position, (u16)line };
	}
	if (table.failed)
		function->lines.count = 0;
	sort_by_address(function->lines.items, function->lines.count, sizeof(struct line_span));
}

static void take_method(struct program_function *function,
			const struct function_description *description, u32 version)
{
	struct cursor class = description->fields[JAVA_CLASS],
		      name = description->fields[JAVA_NAME];
	struct cursor file = description->fields[JAVA_FILE];
	const u8 *last_slash = memrchr(class.bytes, '/', class.size);
	AUTO_FREE struct buffer text = { 0 };

	add_symbol(&text, class.bytes, class_name_size(class), '.');
	text_add_char(&text, '.');
	add_symbol(&text, name.bytes, name.size, '/');
	function->name = xstrdup(text_string(&text));
	text.count = 0;
	/* A compiler leaves the folder out, but a generator of classes may not. */
	if (last_slash && file.size && !memchr(file.bytes, '/', file.size))
		add_symbol(&text, class.bytes, last_slash + 1 - class.bytes, '/');
	add_symbol(&text, file.bytes, file.size, '/');
	function->file = file.size ? xstrdup(text_string(&text)) : NULL;
	function->nr_positions = (u16)description_number(description, JAVA_CODE_SIZE);
	function->first_position = description_number(description, JAVA_CODE);
	read_lines(function, description->fields[JAVA_LINE_TABLE], version);
}

static void take_stub(struct program_function *function, struct cursor name)
{
	AUTO_FREE struct buffer text = { 0 };

	add_symbol(&text, name.bytes, name.size, '/');
	function->name = xstrdup(text.count ? text_string(&text) : "[stub]");
	if (!strcmp(function->name, "Interpreter") || !strcmp(function->name, "call_stub"))
		function->role = ROLE_OWN_STUB;
}

void java_function(struct program_function *function,
		   const struct function_description *description,
		   const struct interpreter *interpreter)
{
	u64 role = description_number(description, JAVA_ROLE);

	function->role = role <= ROLE_LEAF_CALL ? role : ROLE_FUNCTION;
	if (function->role == ROLE_STUB || function->role == ROLE_OWN_STUB)
		take_stub(function, description->fields[JAVA_NAME]);
	else if (function->role == ROLE_THREAD || function->role == ROLE_DOUBTFUL_THREAD)
		function->name = java_thread_name(description);
	else if (!function->role && description->fields[JAVA_CLASS].size &&
		 description->fields[JAVA_NAME].size)
		take_method(function, description, interpreter->major);
}
