/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From the records in the rings to the sink's samples. A sample that needs a file which has not
 * been read waits aside, and holds up no other.
 */
#ifndef RECORD_DRAIN_H
#define RECORD_DRAIN_H

#include "record/record_summary.h"
#include "record/sink.h"

struct drain;

/* It lasts as long as the program, and so must all arguments. */
struct drain *drain_create(const struct sampler *sampler, struct catalog *catalog,
			   struct sink *sink, struct record_summary *summary);
/* Begins a round, which takes what is in the rings now. */
void drain_begin(struct drain *drain);
/*
 * Goes on until enough has gone to the sink that its bounds should be looked at. Returns 1 if the
 * round has more, 0 if not, or -1.
 */
int drain_continue(struct drain *drain);
bool drain_has_waiting(const struct drain *drain);
/* A mark is passed once the samples that were waiting when it was made have gone to the sink. */
u64 drain_mark(const struct drain *drain);
bool drain_has_passed(const struct drain *drain, u64 mark);
/* Whether so many samples wait that records are left in the rings. */
bool drain_is_full(const struct drain *drain);

/* Writes the waits whose wakers have not come. Call before an epoch or a recording ends. */
void drain_end_epoch(struct drain *drain);

#endif
