// SPDX-License-Identifier: GPL-2.0
#include "record/series.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/parse.h"
#include "recording/pieces.h"
#include "recording/reader.h"

/* A disk is nearly full with less than both of these available. */
#define LEAST_ROOM (64ULL << 20)
#define LEAST_ROOM_PERCENT 5
#define STAT_BLOCK_BYTES 512

static void list_pieces(const char *path, piece_list *pieces)
{
	AUTO_FREE char *folder = xstrdup(path), *stem = xstrdup(path);

	if (pieces_list(dirname(folder), basename(stem), pieces) && errno != ENOENT)
		warning("cannot list the earlier pieces of %s: %m", path);
}

/* 0 if it has none, or is damaged. */
static u64 serial_of(const char *path)
{
	struct reader *reader = reader_open(path);
	u64 serial = 0;

	if (!reader)
		return 0;
	is_number(recording_property(reader_info(reader), PIECE_SERIAL_KEY), &serial);
	reader_close(reader);
	return serial;
}

/* A power cut damages the last few at most. */
void series_resume(struct piece_series *series, const char *path)
{
	const size_t most_tries = 4;
	piece_list pieces = { 0 };
	u64 serial = 0;
	size_t tries = 0;

	list_pieces(path, &pieces);
	while (!serial && tries < MIN(pieces.count, most_tries))
		serial = serial_of(pieces.items[pieces.count - ++tries].path);
	series->serial = serial ? serial + tries : 1;
	series->last_ended = pieces.count ? pieces.items[pieces.count - 1].ended : 0;
	pieces_free(&pieces);
}

/* Names rise even where the clock has been set back. */
char *series_add(struct piece_series *series, const char *path, u64 ended)
{
	char *name;

	ended = MAX(ended, series->last_ended + PIECE_STAMP_NS);
	while (!access(name = piece_name(path, ended), F_OK)) {
		free(name);
		ended += PIECE_STAMP_NS;
	}
	if (rename(path, name)) {
		fail("cannot rename %s to %s: %m", path, name);
		free(name);
		return NULL;
	}
	series->last_ended = ended;
	series->serial++;
	if (series->max_pieces)
		*vector_push(&series->own) = ended;
	return name;
}

static void remove_piece(const char *name)
{
	if (unlink(name) && errno != ENOENT)
		warning("cannot remove %s: %m", name);
}

/* What it takes of the disk, which for a small one is more than its length. */
static u64 bytes_of(const struct piece *piece)
{
	struct stat status;

	return lstat(piece->path, &status) ? 0 : (u64)status.st_blocks * STAT_BLOCK_BYTES;
}

/*
 * Asking for the sizes of a week's pieces would cost more than recording the minute. The newest few
 * are asked for again, since a file system may compress them when it writes them out.
 */
static void update_sizes(struct piece_series *series, const piece_list *pieces)
{
	const size_t unsettled = 2;
	piece_sizes known = series->sizes;
	size_t at = 0;

	known.count -= MIN(known.count, unsettled);
	series->sizes = (piece_sizes){ 0 };
	for (size_t i = 0; i < pieces->count; i++) {
		const struct piece *piece = &pieces->items[i];

		while (at < known.count && known.items[at].ended < piece->ended)
			at++;
		*vector_push(&series->sizes) =
			at < known.count && known.items[at].ended == piece->ended ?
				known.items[at] :
				(struct piece_size){ piece->ended, bytes_of(piece) };
	}
	vector_free(&known);
}

static bool disk_is_nearly_full(const char *path)
{
	struct statvfs disk;

	return !statvfs(path, &disk) && (u64)disk.f_bavail * disk.f_frsize < LEAST_ROOM &&
	       disk.f_bavail * 100 < disk.f_blocks * LEAST_ROOM_PERCENT;
}

/* Returns how many of the oldest pieces, of which there are some, are past the limits. */
static size_t count_past_limits(const struct piece_series *series)
{
	size_t first = series->sizes.count - 1;
	u64 now = clock_ns(CLOCK_REALTIME), bytes = series->sizes.items[first].bytes;

	for (; first; first--) {
		const struct piece_size *piece = &series->sizes.items[first - 1];

		if (series->max_age_ns && now - MIN(now, piece->ended) > series->max_age_ns)
			break;
		if (series->max_bytes && (bytes += piece->bytes) > series->max_bytes)
			break;
	}
	return first;
}

/*
 * On a disk that is nearly full, the newest piece takes the place of the oldest. Giving up more
 * would hand the past to whatever fills the disk, just when it is wanted.
 */
static void trim_all_runs(const struct piece_series *series, const piece_list *pieces)
{
	size_t last = pieces->count - 1, count = count_past_limits(series);
	const struct piece_size *sizes = series->sizes.items;
	u64 wanted = disk_is_nearly_full(pieces->items[last].path) ? sizes[last].bytes : 0,
	    freed = 0;

	for (size_t i = 0; i < last && (i < count || freed < wanted); i++) {
		freed += sizes[i].bytes;
		remove_piece(pieces->items[i].path);
	}
}

void series_trim(struct piece_series *series, const char *path)
{
	piece_list pieces = { 0 };

	while (series->own.count > series->max_pieces) {
		AUTO_FREE char *oldest = piece_name(path, series->own.items[0]);

		remove_piece(oldest);
		memmove(series->own.items, series->own.items + 1,
			--series->own.count * sizeof(u64));
	}
	if (series_is_lasting(series))
		list_pieces(path, &pieces);
	update_sizes(series, &pieces);
	if (pieces.count)
		trim_all_runs(series, &pieces);
	pieces_free(&pieces);
}
