// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void text_add(struct buffer *text, const char *string)
{
	put_bytes(text, string, strlen(string));
}

void text_printf(struct buffer *text, const char *format, ...)
{
	size_t room = 128;

	for (;;) {
		va_list args;
		int length;

		vector_reserve(text, text->count + room);
		va_start(args, format);
		length = vsnprintf((char *)text->items + text->count, room, format, args);
		va_end(args);
		if (length < 0)
			return;
		if ((size_t)length < room) {
			text->count += length;
			return;
		}
		room = (size_t)length + 1;
	}
}

static bool is_harmless(u32 code)
{
	static const struct {
		u32 first, last;
	} harmful[] = {
		{ 0x80, 0x9f }, /* terminal controls */
		{ 0x61c, 0x61c }, /* marks of direction */
		{ 0x200e, 0x200f },
		{ 0x2028, 0x202e }, /* line separators, and overrides of direction */
		{ 0x2066, 0x2069 },
		{ 0xd800, 0xdfff }, /* surrogates */
		{ 0xfffe, 0xffff }, /* XML cannot hold them */
	};

	for (size_t i = 0; i < ARRAY_SIZE(harmful); i++) {
		if (code >= harmful[i].first && code <= harmful[i].last)
			return false;
	}
	return code <= 0x10ffff;
}

/* The length of the character at @bytes, or 0 if it is malformed or harmful. */
static size_t harmless_length(const u8 *bytes)
{
	static const u32 least_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t length;
	u32 code;

	if (bytes[0] < 0x80)
		return bytes[0] >= ' ' && bytes[0] != 0x7f;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
	code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= least_code[length] && is_harmless(code) ? length : 0;
}

void text_add_clean(struct buffer *text, const char *string)
{
	const u8 *bytes = (const u8 *)string;

	while (*bytes) {
		const u8 *start = bytes;
		size_t length;

		while ((length = harmless_length(bytes)))
			bytes += length;
		put_bytes(text, start, bytes - start);
		if (*bytes)
			text_printf(text, "\\x%02x", *bytes++);
	}
}

void text_add_json(struct buffer *text, const char *string)
{
	text_add_char(text, '"');
	for (; *string; string++) {
		if (*string == '"' || *string == '\\' || *string == '<' || *string == '\n')
			text_printf(text, "\\u%04x", *string);
		else
			text_add_char(text, *string);
	}
	text_add_char(text, '"');
}

void text_add_field(struct buffer *text, const char *string, const char *separator)
{
	const char *quote = strstr(string, separator) || strchr(string, '"') ? "\"" : "";

	for (text_add(text, quote); *string; text_add_char(text, *string++))
		text_add(text, *string == '"' ? quote : "");
	text_add(text, quote);
}

void text_add_utf8(struct buffer *text, u32 point)
{
	int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);

	text_add_char(text, (char)(more ? 0xff80 >> more | point >> 6 * more : point));
	while (more--)
		text_add_char(text, (char)(0x80 | (point >> 6 * more & 0x3f)));
}

void text_add_number(struct buffer *text, u64 value)
{
	char digits[20];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value);
	put_bytes(text, digits + start, sizeof(digits) - start);
}

void text_add_grouped(struct buffer *text, const char *number)
{
	size_t digits = strcspn(number, ".");

	for (size_t i = 0; number[i]; i++) {
		if (i && i < digits && (digits - i) % 3 == 0)
			text_add_char(text, ',');
		text_add_char(text, number[i]);
	}
}

void text_add_count(struct buffer *text, u64 count)
{
	AUTO_FREE char *digits = xasprintf("%llu", count);

	text_add_grouped(text, digits);
}

void text_add_duration(struct buffer *text, u64 ns)
{
	if (ns >= NSEC_PER_SEC)
		text_printf(text, "%.3f s", (double)ns / NSEC_PER_SEC);
	else if (ns >= NSEC_PER_MSEC)
		text_printf(text, "%.3f ms", (double)ns / NSEC_PER_MSEC);
	else
		text_printf(text, "%.3f us", (double)ns / NSEC_PER_USEC);
}

const char *text_string(struct buffer *text)
{
	vector_reserve(text, text->count + 1);
	text->items[text->count] = '\0';
	return (char *)text->items;
}

u64 hash_text(const char *text, u64 seed)
{
	u64 hash = seed * 0x9e3779b97f4a7c15ULL;

	while (*text)
		hash = (hash ^ (u8)*text++) * 0x100000001b3ULL;
	return hash;
}
