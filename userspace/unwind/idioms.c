// SPDX-License-Identifier: GPL-2.0
#include "unwind/idioms.h"

#include <string.h>

#include "base/text.h"

#define MAX_PATTERN 48
/* No idiom is longer, with the code before and after it that it paints. */
#define MAX_REACH 256ULL
/* A prime, so that it falls on every byte of instructions of a fixed length. */
#define SAMPLE_STRIDE 61

struct pattern {
	u8 bytes[MAX_PATTERN];
	bool any[MAX_PATTERN];
	size_t size;
};

static u8 hex_digit(char digit)
{
	return digit >= 'a' ? digit - 'a' + 10 : digit - '0';
}

static struct pattern parse_pattern(const char *text)
{
	struct pattern pattern = { 0 };

	for (; *text && pattern.size < MAX_PATTERN; text += text[2] ? 3 : 2) {
		pattern.any[pattern.size] = *text == '?';
		pattern.bytes[pattern.size] = hex_digit(text[0]) << 4 | hex_digit(text[1]);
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

u64 code_find(const struct code_bytes *code, const char *text)
{
	struct pattern pattern = parse_pattern(text);
	size_t at = 0, size = code->end - code->start;

	while (at < size && !pattern_matches(&pattern, code->bytes + at, size - at))
		at++;
	return code->start + at;
}

static void paint_match(const struct idiom *idiom, u64 address, struct canvas *canvas)
{
	u64 end = address + idiom->to;

	/* While the kernel returns from a signal, the thread is after the last instruction. */
	if (idiom->rule.kind == STACKWELL_RULE_SIGNAL)
		end += canvas_rule_at(canvas, end).kind == STACKWELL_RULE_NONE;
	canvas_paint(canvas, address + idiom->from, end, &idiom->rule);
}

/* The position in @pattern of the byte that is least often @seen. */
static size_t rarest_byte(const struct pattern *pattern, const u32 *seen)
{
	size_t rarest = 0;

	for (size_t i = 1; i < pattern->size; i++) {
		if (!pattern->any[i] && seen[pattern->bytes[i]] <= seen[pattern->bytes[rarest]])
			rarest = i;
	}
	return rarest;
}

/* Returns whether it is there. A rare byte's memchr() takes a tenth as long as memmem(). */
static bool paint_idiom(const struct idiom *idiom, const struct code_bytes *code, const u32 *seen,
			struct canvas *canvas)
{
	struct pattern pattern = parse_pattern(idiom->bytes);
	size_t rarest = rarest_byte(&pattern, seen), size = code->end - code->start;
	bool has_matched = false;

	for (size_t at = 0; at + pattern.size <= size; at++) {
		const u8 *found = memchr(code->bytes + at + rarest, pattern.bytes[rarest],
					 size - at - rarest);

		if (!found)
			break;
		at = found - code->bytes - rarest;
		if (!pattern_matches(&pattern, code->bytes + at, size - at))
			continue;
		paint_match(idiom, code->start + at, canvas);
		has_matched = true;
	}
	return has_matched;
}

void idioms_paint(const struct machine *machine, size_t count, const struct code_bytes *code,
		  struct canvas *canvas)
{
	struct code_bytes near = code_bytes_between(
		code, canvas->start - MIN(canvas->start, MAX_REACH), canvas->end + MAX_REACH);
	const char *absent = NULL;
	u32 seen[256] = { 0 };

	for (size_t i = 0; i < near.end - near.start; i += SAMPLE_STRIDE)
		seen[near.bytes[i]]++;
	for (size_t i = 0; machine->idioms[i].bytes && (!count || i < count); i++) {
		const struct idiom *idiom = &machine->idioms[i];

		if (!(absent && starts_with(idiom->bytes, absent)) &&
		    !paint_idiom(idiom, &near, seen, canvas))
			absent = idiom->bytes;
	}
}
