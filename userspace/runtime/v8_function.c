// SPDX-License-Identifier: GPL-2.0
#include "runtime/v8.h"

#include "base/text.h"
#include "runtime/runtimes.h"
#include "runtime/v8_code.h"
#include "runtime/v8_positions.h"

#define ANONYMOUS "<anonymous>"
#define FILE_URL "file://"
/* Optimized code has no lines beyond so many of its function's. */
#define MAX_LINES_IN_SOURCE 4096

struct characters {
	VECTOR(u16) units;
};

/* Returns false unless all of the string was copied. */
static bool read_string(struct characters *string, const struct function_description *description,
			enum v8_field wanted)
{
	u64 length = description_number(description, wanted);
	struct cursor all = description->all, piece;
	bool has_begun = false;

	string->units.count = 0;
	for (u8 tag; description_next(&all, &tag, &piece);) {
		size_t width = tag == V8_WIDE_PIECE ? sizeof(u16) : 1;

		if (has_begun && tag != V8_NARROW_PIECE && tag != V8_WIDE_PIECE)
			break;
		while (has_begun && cursor_left(&piece) >= width)
			*vector_push(&string->units) = cursor_integer(&piece, width);
		has_begun |= tag == wanted;
	}
	return has_begun && string->units.count == length;
}

/* Returns NULL if it is missing or empty. */
static char *read_name(const struct function_description *description, enum v8_field tag)
{
	struct characters string = { 0 };
	struct buffer text = { 0 };
	size_t count = read_string(&string, description, tag) ? string.units.count : 0;

	for (size_t i = 0; i < count; i++) {
		u32 point = string.units.items[i];
		u32 pair = i + 1 < count ? surrogate_pair(point, string.units.items[i + 1]) : 0;

		text_add_utf8(&text, pair ?: point);
		i += pair != 0;
	}
	vector_free(&string.units);
	if (count)
		text_add_char(&text, '\0');
	return (char *)text.items;
}

/* Its lines count those that have ended in it before each character. */
static void read_text(struct program_function *text, const struct function_description *description)
{
	struct characters source = { 0 };
	bool is_whole = read_string(&source, description, V8_SOURCE);
	u32 count = 0;

	for (size_t i = 0; is_whole && i < MIN(source.units.count, V8_TEXT_LENGTH); i++) {
		const u16 *unit = &source.units.items[i];

		if (*unit == '\n' || *unit == 0x2028 || *unit == 0x2029 ||
		    (*unit == '\r' && (i + 1 == source.units.count || unit[1] != '\n')))
			function_add_line(text, i + 1, ++count);
	}
	text->name = is_whole ? xstrdup("") : NULL;
	vector_free(&source.units);
}

/* What a function keeps until its source is known. Its table of positions follows. */
struct unfinished {
	u32 start;
	u32 end;
	u32 lines_before;
	const struct v8_version *version;
	bool is_anonymous;
};

static void keep_for_lines(struct program_function *function, const struct unfinished *head,
			   const struct cursor *table)
{
	vector_reserve(&function->unfinished, sizeof(*head) + table->size);
	function->unfinished.count = sizeof(*head) + table->size;
	memcpy(function->unfinished.items, head, sizeof(*head));
	if (table->size)
		memcpy(function->unfinished.items + sizeof(*head), table->bytes, table->size);
}

static void read_function(struct program_function *function,
			  const struct function_description *description,
			  const struct interpreter *interpreter)
{
	bool has_script = description->fields[V8_LINES_BEFORE].bytes;
	s32 start = (s32)description_number(description, V8_START);
	struct unfinished head = { MAX(start, 0), description_number(description, V8_END),
				   description_number(description, V8_LINES_BEFORE),
				   v8_version_of(interpreter), false };

	function->name = read_name(description, V8_NAME);
	if (!function->name && (!has_script || description_number(description, V8_NAME)))
		return;
	function->name = function->name ?: read_name(description, V8_INFERRED_NAME);
	if (!function->name) {
		head.is_anonymous = start > 0 || !head.end;
		function->name = xstrdup(head.is_anonymous ? ANONYMOUS : "<module>");
	}
	if (has_script)
		function->file =
			read_name(description, V8_FILE) ?:
				xstrdup(description_number(description, V8_FILE) ? "[unknown]" :
										   "<eval>");
	if (has_script && starts_with(function->file, FILE_URL))
		memmove(function->file, function->file + strlen(FILE_URL),
			strlen(function->file) + 1 - strlen(FILE_URL));
	if (function->parts.count)
		keep_for_lines(function, &head, &description->fields[V8_POSITIONS]);
}

static void read_pattern(struct program_function *code,
			 const struct function_description *description)
{
	AUTO_FREE char *pattern = read_name(description, V8_NAME);

	code->role = ROLE_STUB;
	code->name = pattern ? xasprintf("RegExp /%s/", pattern) : NULL;
}

void v8_function(struct program_function *function, const struct function_description *description,
		 const struct interpreter *interpreter)
{
	switch (description_number(description, V8_OBJECT)) {
	case V8_FUNCTION:
		read_function(function, description, interpreter);
		break;
	case V8_OPTIMIZED:
		function->role = ROLE_COMPILED;
		v8_optimized_code(function, description, interpreter);
		break;
	case V8_BASELINE:
		function->role = ROLE_COMPILED;
		v8_baseline_code(function, description, interpreter);
		break;
	case V8_TEXT:
		function->role = ROLE_SOURCE;
		read_text(function, description);
		break;
	case V8_PATTERN:
		read_pattern(function, description);
		break;
	default:
		break;
	}
}

/* One of a function's parts. */
struct stretch {
	const struct program_function *text;
	u32 first_line;
};

static u32 line_at(const struct stretch *stretches, size_t count, u32 offset)
{
	const struct stretch *stretch = &stretches[MIN(offset / V8_TEXT_LENGTH, count - 1)];

	return offset > count * V8_TEXT_LENGTH ?
		       0 :
		       stretch->first_line +
			       function_line(stretch->text,
					     offset - (stretch - stretches) * V8_TEXT_LENGTH);
}

static void add_lines_in_source(struct program_function *function, const struct unfinished *head,
				const struct stretch *stretches)
{
	size_t limit = function->lines.count + MAX_LINES_IN_SOURCE;

	function_add_line(function, V8_IN_SOURCE, 0);
	function_add_line(function, (u64)V8_IN_SOURCE + head->start,
			  line_at(stretches, function->parts.count, head->start));
	for (size_t i = head->start / V8_TEXT_LENGTH; i < function->parts.count; i++) {
		const struct program_function *text = stretches[i].text;

		for (size_t j = 0; j < text->lines.count; j++) {
			u64 offset = i * V8_TEXT_LENGTH + text->lines.items[j].start;
			bool is_past = offset > head->end || function->lines.count >= limit;

			if (offset > head->start)
				function_add_line(function, V8_IN_SOURCE + offset,
						  is_past ? 0 : stretches[i].first_line + j + 1);
			if (offset > head->start && is_past)
				return;
		}
	}
}

static void add_lines(struct program_function *function, const struct unfinished *head,
		      const struct stretch *stretches)
{
	struct v8_positions positions =
		v8_positions_over(cursor_over(function->unfinished.items + sizeof(*head),
					      function->unfinished.count - sizeof(*head)),
				  head->version);
	u32 first_line = line_at(stretches, function->parts.count, head->start);

	while (v8_positions_next(&positions) && positions.offset < V8_IN_SOURCE - V8_IN_BYTECODE)
		function_add_line(function, positions.offset + V8_IN_BYTECODE - 1,
				  line_at(stretches, function->parts.count,
					  v8_position_in_source(positions.position) - 1));
	add_lines_in_source(function, head, stretches);
	if (head->is_anonymous) {
		free(function->name);
		function->name = xasprintf("<anonymous:%u>", first_line);
	}
}

void v8_finish(struct program_function *function, const struct runtimes *runtimes)
{
	AUTO_FREE struct stretch *stretches = NULL;
	struct unfinished head;
	u32 line;

	if (!function->unfinished.count)
		return;
	memcpy(&head, function->unfinished.items, sizeof(head));
	stretches = xcalloc(function->parts.count, sizeof(*stretches));
	line = head.lines_before + 1;
	for (size_t i = 0; i < function->parts.count; i++) {
		const struct program_function *text =
			runtimes_described(runtimes, function->parts.items[i]);

		if (!text || text->role != ROLE_SOURCE)
			return;
		stretches[i] = (struct stretch){ text, line };
		line += text->lines.count;
	}
	add_lines(function, &head, stretches);
	vector_free(&function->unfinished);
}
