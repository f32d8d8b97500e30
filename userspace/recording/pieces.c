// SPDX-License-Identifier: GPL-2.0
#include "recording/pieces.h"

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "base/calendar.h"
#include "base/text.h"

#define STAMP_DIGITS 16
#define DATE_DIGITS 8

char *piece_name(const char *file, u64 ended)
{
	time_t seconds = (time_t)(ended / NSEC_PER_SEC);
	struct tm parts;
	char date[32];

	strftime(date, sizeof(date), "%Y%m%d%H%M%S", gmtime_r(&seconds, &parts));
	return xasprintf("%s.%s%02llu", file, date, ended % NSEC_PER_SEC / PIECE_STAMP_NS);
}

static u64 number_at(const char *digits, size_t count)
{
	u64 number = 0;

	while (count--)
		number = 10 * number + (*digits++ - '0');
	return number;
}

/* A week has 10,000 pieces and few dates, and the calendar takes most of the time. */
static bool parse_date(const char *stamp, u64 *midnight)
{
	static __thread char last_date[DATE_DIGITS + 1];
	static __thread u64 last_midnight;
	char date[DATE_DIGITS + 1] = "";
	struct tm parts = { 0 };
	const char *rest;
	time_t seconds;

	if (memcmp(stamp, last_date, DATE_DIGITS) != 0) {
		rest = strptime(memcpy(date, stamp, DATE_DIGITS), "%Y%m%d", &parts);
		seconds = timegm(&parts);
		if (!rest || *rest || (u64)seconds >= (INT64_MAX - NSEC_PER_DAY) / NSEC_PER_SEC)
			return false;
		memcpy(last_date, date, DATE_DIGITS);
		last_midnight = seconds * NSEC_PER_SEC;
	}
	*midnight = last_midnight;
	return true;
}

bool piece_name_parse(const char *path, u64 *ended)
{
	const char *stamp = strrchr(path, '.');
	u64 hours, minutes, hundredths;

	if (!stamp++ || strspn(stamp, "0123456789") != STAMP_DIGITS || stamp[STAMP_DIGITS])
		return false;
	hours = number_at(stamp + DATE_DIGITS, 2);
	minutes = number_at(stamp + DATE_DIGITS + 2, 2);
	hundredths = number_at(stamp + DATE_DIGITS + 4, 4);
	if (hours >= 24 || minutes >= 60 || hundredths >= 6000 || !parse_date(stamp, ended))
		return false;
	*ended += (hours * 60 + minutes) * 60 * NSEC_PER_SEC + hundredths * PIECE_STAMP_NS;
	return true;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return compare_numbers(a->ended, b->ended) ?: strcmp(a->path, b->path);
}

char *piece_path(const char *folder, const char *name)
{
	const char *slash = ends_with(folder, strlen(folder), "/") ? "" : "/";
	char *path = xmalloc(strlen(folder) + strlen(slash) + strlen(name) + 1);

	stpcpy(stpcpy(stpcpy(path, folder), slash), name);
	return path;
}

int pieces_list(const char *folder, const char *stem, piece_list *pieces)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	u64 ended;

	if (!entries)
		return -1;
	while ((entry = readdir(entries))) {
		const char *name = entry->d_name;

		if (stem ? !starts_with(name, stem) || strrchr(name, '.') != name + strlen(stem) :
			   *name == '.')
			continue;
		if (piece_name_parse(name, &ended))
			*vector_push(pieces) = (struct piece){ ended, piece_path(folder, name) };
	}
	closedir(entries);
	if (pieces->count)
		qsort(pieces->items, pieces->count, sizeof(struct piece), compare_pieces);
	return 0;
}

void pieces_free(piece_list *pieces)
{
	for (size_t i = 0; i < pieces->count; i++)
		free(pieces->items[i].path);
	vector_free(pieces);
}
