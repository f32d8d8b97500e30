/* SPDX-License-Identifier: GPL-2.0 */
/* Where a recording goes: a file, a series of files, or a descriptor. */
#ifndef RECORD_RECORD_FILE_H
#define RECORD_RECORD_FILE_H

#include <sys/types.h>

#include "record/series.h"

struct record_file {
	const char *path; /* NULL: a live view's pipe */
	int fd; /* or -1 */
	bool has_group; /* which may read it */
	gid_t group;
	u64 max_bytes; /* of all pieces, at which recording stops; or 0 */

	/* When to begin another piece. */
	u64 switch_ns;
	u64 switch_bytes;
	bool switches_on_signal;
	struct piece_series series;
};

static inline bool record_file_switches(const struct record_file *file)
{
	return file->switch_ns || file->switch_bytes || file->switches_on_signal;
}

/* These return 0 or -1. Call the first before a command is started, which must not write there. */
int record_file_claim_stdout(struct record_file *file);
/*
 * Keeps an earlier file as PATH.old, or as a piece of a lasting series, and trims the series. Does
 * nothing where there is a descriptor already.
 */
int record_file_open(struct record_file *file);
/* Gives a piece its name, PATH.TIMESTAMP. */
int record_file_close(struct record_file *file, bool quiet);
/* For one that holds nothing. Leaves errno as it was. */
void record_file_remove(struct record_file *file);

#endif
