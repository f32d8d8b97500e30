/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What has become of a folder's pieces, kept in a folder of its own:
 *   done/PIECE              an empty file for each piece that needs no more sending
 *   FILE.progress           a struct progress for each series, FILE.YYYYMMDDHHMMSSCC
 *   refused/PIECE.N.pb.gz   the latest requests that were refused
 * All is noted after the fact, so a crash can repeat a request but cannot skip one.
 */
#ifndef PUSH_LEDGER_H
#define PUSH_LEDGER_H

#include "base/buffer.h"
#include "recording/pieces.h"

enum progress_field {
	/* Of the newest piece that has been counted: */
	LAST_ENDED,
	LAST_SERIAL,
	/* Of the piece that is partly sent: */
	PART_DIGEST,
	PART_STACKS,
	PART_MAX_SIZE,
	PART_REFUSED,
	/* Pieces, since the ledger was made: */
	TOTAL_SENT,
	TOTAL_REFUSED,
	TOTAL_UNREADABLE,
	TOTAL_REMOVED,
	NR_PROGRESS_FIELDS
};

struct progress {
	u64 of[NR_PROGRESS_FIELDS];
};

struct ledger {
	char *path;
	int fd; /* which holds the lock, in this process and its children */
};

/* All return 0 or -1. @home is --state, or NULL for the default. */
int ledger_open(struct ledger *ledger, const char *home, const char *folder);
/* Fails if another push has it. */
int ledger_lock(const struct ledger *ledger);
bool ledger_is_done(const struct ledger *ledger, const struct piece *piece);
/* Takes the pieces that are done out of @pieces, which is all that the folder has. */
int ledger_drop_done(const struct ledger *ledger, piece_list *pieces);
int ledger_mark_done(const struct ledger *ledger, const struct piece *piece);

/* Of the series that @piece belongs to. */
int ledger_load(const struct ledger *ledger, const struct piece *piece, struct progress *progress);
int ledger_save(const struct ledger *ledger, const struct piece *piece,
		const struct progress *progress);

/* Keeps @body, a request from the stack @first on. Returns its path, to be freed, or NULL. */
char *ledger_set_aside(const struct ledger *ledger, const struct piece *piece, u64 first,
		       const struct buffer *body);

#endif
