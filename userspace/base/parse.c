// SPDX-License-Identifier: GPL-2.0
#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"

#define DIGITS "0123456789"

struct unit {
	const char *name;
	u64 factor;
};

bool is_choice(const char *text, const char *const *names, size_t count, unsigned int *index)
{
	for (size_t i = 0; i < count; i++) {
		if (names[i] && !strcmp(text, names[i])) {
			*index = i;
			return true;
		}
	}
	return false;
}

bool is_number(const char *text, u64 *value)
{
	bool is_hex = !strncasecmp(text, "0x", 2);
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;
	*value = strtoull(text, &end, is_hex ? 16 : 10);
	return !errno && !*end;
}

int parse_number(const char *what, const char *text, u64 min, u64 max, u64 *value)
{
	u64 number;

	if (!is_number(text, &number) || number < min || number > max)
		return fail("%s takes a whole number from %llu to %llu, not '%s'", what, min, max,
			    text);
	*value = number;
	return 0;
}

/* Multiplies the @count digits after a point by @factor, exactly, and rounds up. */
static u64 scale_fraction(const char *digits, size_t count, u64 factor)
{
	u64 carried = 0;

	while (count--)
		carried = ((digits[count] - '0') * factor + carried + 9) / 10;
	return carried;
}

/* Reads a decimal fraction and one of @units exactly, rounding up. Results stay under 2^63. */
static bool is_quantity(const char *text, const struct unit *units, size_t nr_units, u64 *value)
{
	size_t nr_whole = strspn(text, DIGITS);
	const char *fraction = text + nr_whole + (text[nr_whole] == '.');
	size_t nr_decimals = strspn(fraction, DIGITS);
	u64 whole = nr_whole ? strtoull(text, NULL, 10) : 0;

	for (size_t i = 0; nr_whole + nr_decimals && i < nr_units; i++) {
		u64 factor = units[i].factor;

		if (strcasecmp(fraction + nr_decimals, units[i].name) != 0)
			continue;
		if (whole > INT64_MAX / factor)
			return false;
		*value = whole * factor + scale_fraction(fraction, nr_decimals, factor);
		return *value <= INT64_MAX;
	}
	return false;
}

int parse_duration(const char *what, const char *text, u64 unit_ns, u64 *ns)
{
	const struct unit units[] = {
		{ "", unit_ns },
		{ "ns", 1 },
		{ "us", NSEC_PER_USEC },
		{ "ms", NSEC_PER_MSEC },
		{ "s", NSEC_PER_SEC },
		{ "m", 60 * NSEC_PER_SEC },
		{ "h", 3600 * NSEC_PER_SEC },
		{ "d", 86400 * NSEC_PER_SEC },
	};

	if (is_quantity(text, units, ARRAY_SIZE(units), ns))
		return 0;
	return fail("%s takes a time such as 50us, 250ms, 1.5s, 10m or 2h, not '%s'", what, text);
}

int parse_size(const char *what, const char *text, u64 *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	     { "B", 1 },	 { "K", 1U << 10 },   { "KB", 1U << 10 },
		{ "KiB", 1U << 10 }, { "M", 1U << 20 },	 { "MB", 1U << 20 },  { "MiB", 1U << 20 },
		{ "G", 1U << 30 },   { "GB", 1U << 30 }, { "GiB", 1U << 30 },
	};

	if (is_quantity(text, units, ARRAY_SIZE(units), bytes))
		return 0;
	return fail("%s takes a size such as 4096, 64K, 8M or 1G, not '%s'", what, text);
}

bool id_list_has(const id_list *list, int id)
{
	for (size_t i = 0; i < list->count; i++) {
		if (list->items[i] == id)
			return true;
	}
	return false;
}

void id_list_add(id_list *list, int id)
{
	if (!id_list_has(list, id))
		*vector_push(list) = id;
}

bool take_range(char **rest, u64 max, u64 *first, u64 *last)
{
	char *end = strsep(rest, ",");
	const char *start = strsep(&end, "-");

	return is_number(start, first) && is_number(end ?: start, last) && *first <= *last &&
	       *last <= max;
}

bool is_range_list(const char *text, int max, id_list *list)
{
	AUTO_FREE char *copy = xstrdup(text);

	for (char *rest = copy; rest;) {
		u64 first, last;

		if (!take_range(&rest, max, &first, &last))
			return false;
		while (first <= last)
			id_list_add(list, first++);
	}
	return true;
}

void text_add_ids(struct buffer *text, const char *label, const id_list *ids)
{
	for (size_t i = 0; i < ids->count; i++)
		text_printf(text, "%s%d", i ? "," : label, ids->items[i]);
}
