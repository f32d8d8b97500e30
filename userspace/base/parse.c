// SPDX-License-Identifier: GPL-2.0
#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "base/message.h"
#include "base/text.h"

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

/* Reads a decimal fraction and one of @units exactly, rounding up. Results stay under 2^63. */
static bool is_quantity(const char *text, const struct unit *units, size_t nr_units, u64 *value)
{
	unsigned __int128 digits = 0, divisor = 1, result;
	bool has_point = false;
	int nr_digits = 0;

	for (; isdigit((unsigned char)*text) || (*text == '.' && !has_point); text++) {
		if (*text == '.') {
			has_point = true;
			continue;
		}
		if (++nr_digits > 22)
			return false;
		digits = digits * 10 + (*text - '0');
		divisor *= has_point ? 10 : 1;
	}
	for (size_t i = 0; nr_digits && i < nr_units; i++) {
		if (strcasecmp(text, units[i].name) != 0)
			continue;
		result = (digits * units[i].factor + divisor - 1) / divisor;
		if (result > INT64_MAX)
			return false;
		*value = result;
		return true;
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
