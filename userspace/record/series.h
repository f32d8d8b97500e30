/* SPDX-License-Identifier: GPL-2.0 */
/* The finished pieces of one file: their names and numbers, and which of them are kept. */
#ifndef RECORD_SERIES_H
#define RECORD_SERIES_H

#include "base/alloc.h"

struct piece_size {
	u64 ended;
	u64 bytes;
};

typedef VECTOR(struct piece_size) piece_sizes;

struct piece_series {
	/* Each is 0 where there is no limit. The first counts only this run's pieces. */
	u64 max_pieces;
	u64 max_age_ns;
	u64 max_bytes;

	u64 serial; /* of the next piece */
	u64 last_ended;
	VECTOR(u64) own; /* the stamps of those that @max_pieces counts, oldest first */
	piece_sizes sizes; /* of the pieces that were listed last, in their order */
};

/* Such a series goes on from earlier runs, and outlasts a full disk. */
static inline bool series_is_lasting(const struct piece_series *series)
{
	return series->max_age_ns || series->max_bytes;
}

/* Goes on from the pieces that the file @path has already. */
void series_resume(struct piece_series *series, const char *path);
/* Renames @path, which ended at that time since 1970. Returns the name, to be freed; or NULL. */
char *series_add(struct piece_series *series, const char *path, u64 ended);
/* Removes what is past the limits, but never the newest piece. */
void series_trim(struct piece_series *series, const char *path);

#endif
