// SPDX-License-Identifier: GPL-2.0
#include "recording/pieces.h"

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#include "base/text.h"

#define DATE_FORMAT "%Y%m%d%H%M%S"
#define STAMP_DIGITS 16

char *piece_name(const char *file, u64 ended)
{
	time_t seconds = (time_t)(ended / NSEC_PER_SEC);
	struct tm parts;
	char date[32];

	strftime(date, sizeof(date), DATE_FORMAT, gmtime_r(&seconds, &parts));
	return xasprintf("%s.%s%02llu", file, date, ended % NSEC_PER_SEC / PIECE_STAMP_NS);
}

bool piece_name_parse(const char *path, u64 *ended)
{
	const char *stamp = strrchr(path, '.'), *hundredths;
	struct tm parts = { 0 };
	time_t seconds;

	if (!stamp++ || strspn(stamp, "0123456789") != STAMP_DIGITS || stamp[STAMP_DIGITS])
		return false;
	hundredths = strptime(stamp, DATE_FORMAT, &parts);
	seconds = timegm(&parts);
	if (hundredths != stamp + STAMP_DIGITS - 2 || (u64)seconds >= INT64_MAX / NSEC_PER_SEC)
		return false;
	*ended = seconds * NSEC_PER_SEC + strtoul(hundredths, NULL, 10) * PIECE_STAMP_NS;
	return true;
}

static int compare_pieces(const void *left, const void *right)
{
	const struct piece *a = left, *b = right;

	return a->ended != b->ended ? (a->ended < b->ended ? -1 : 1) : strcmp(a->path, b->path);
}

int pieces_list(const char *folder, const char *stem, piece_list *pieces)
{
	const char *slash = ends_with(folder, strlen(folder), "/") ? "" : "/";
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
			*vector_push(pieces) =
				(struct piece){ ended, xasprintf("%s%s%s", folder, slash, name) };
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
