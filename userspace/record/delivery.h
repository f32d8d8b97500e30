/* SPDX-License-Identifier: GPL-2.0 */
/* Takes what has been drained to the file: when epochs and pieces end, and what was lost. */
#ifndef RECORD_DELIVERY_H
#define RECORD_DELIVERY_H

#include "record/drain.h"
#include "record/preamble.h"
#include "record/record_file.h"

#define NEVER (~0ULL)

struct delivery {
	/* For the caller to set: */
	struct record_file *file;
	struct sampler *sampler;
	struct sink *sink;
	struct drain *drain;
	struct record_summary *summary;
	struct preamble preamble;
	bool quiet;

	u64 switch_at; /* when the next piece is due; the caller may bring that forward */
	u64 switch_mark; /* the drain's, from when the switch fell due; or NEVER */
	int nowhere; /* where samples go while the disk is full; or 0 */
	struct record_summary saved; /* only for its counts: as far as they are in a file */
};

/* These return 0 or -1. */
int delivery_begin(struct delivery *delivery);
/* Writes what there is, and goes on to the next epoch or piece if that is due. */
int delivery_flush(struct delivery *delivery, u64 now);
/* Writes what there is, and stays in the same epoch and piece. */
int delivery_write(struct delivery *delivery);
int delivery_end(struct delivery *delivery, u64 end_time);

#endif
