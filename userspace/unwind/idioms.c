// SPDX-License-Identifier: GPL-2.0
#include "unwind/idioms.h"

#include <string.h>

#define MAX_PATTERN 48

struct pattern {
	u8 bytes[MAX_PATTERN];
	bool any[MAX_PATTERN];
	size_t size;
	size_t fixed; /* how many bytes come before the first that may be any */
};

static struct pattern parse_pattern(const char *text)
{
	struct pattern pattern = { 0 };

	for (; *text && pattern.size < MAX_PATTERN; text += text[2] ? 3 : 2) {
		pattern.any[pattern.size] = *text == '?';
		pattern.bytes[pattern.size] = strtoul(text, NULL, 16);
		pattern.fixed += pattern.fixed == pattern.size && *text != '?';
		pattern.size++;
	}
	return pattern;
}

static bool pattern_matches(const struct pattern *pattern, const u8 *bytes, size_t size)
{
	if (size < pattern->size)
		return false;
	for (size_t i = 0; i < pattern->size; i++) {
		if (!pattern->any[i] && bytes[i] != pattern->bytes[i])
			return false;
	}
	return true;
}

bool code_begins_with(const struct code_bytes *code, const char *text)
{
	struct pattern pattern = parse_pattern(text);

	return pattern_matches(&pattern, code->bytes, code->end - code->start);
}

void idioms_paint(const struct machine *machine, const struct code_bytes *code,
		  struct canvas *canvas)
{
	const u8 *end = code->bytes + (code->end - code->start);

	for (const struct idiom *idiom = machine->idioms; idiom->bytes; idiom++) {
		struct pattern pattern = parse_pattern(idiom->bytes);

		for (const u8 *at = code->bytes;
		     (at = memmem(at, end - at, pattern.bytes, pattern.fixed)); at++) {
			u64 address = code->start + (at - code->bytes);

			if (pattern_matches(&pattern, at, end - at))
				canvas_paint(canvas, address + idiom->from, address + idiom->to,
					     &idiom->rule);
		}
	}
}
