/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The names of a series of recordings: FILE.YYYYMMDDHHMMSSCC, as perf's, but in UTC, so that they
 * sort in order of time all year. The stamp is when the piece ended.
 */
#ifndef RECORDING_PIECES_H
#define RECORDING_PIECES_H

#include "base/alloc.h"

#define PIECE_STAMP_NS (10 * NSEC_PER_MSEC)
/* The property with a piece's number in its series, from 1. A gap shows that some are gone. */
#define PIECE_SERIAL_KEY "piece"

struct piece {
	u64 ended; /* nanoseconds since 1970 */
	char *path;
};

typedef VECTOR(struct piece) piece_list;

/* The name of the piece of @file that has @ended then. The caller frees it. */
char *piece_name(const char *file, u64 ended);
/* A path as pieces_list() would have it. The caller frees it. */
char *piece_path(const char *folder, const char *name);
/* Whether @path has a piece's name. If so, sets *@ended. */
bool piece_name_parse(const char *path, u64 *ended);
/*
 * Adds the pieces in @folder, oldest first: those of the file called @stem, or all if that is NULL.
 * Returns 0, or -1 with errno set and nothing said.
 */
int pieces_list(const char *folder, const char *stem, piece_list *pieces);
void pieces_free(piece_list *pieces);

#endif
