/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes waits: in their parts, and with their wakers. A waker comes through the ring of its own
 * CPU, before or after its wait, so whichever is first is kept until the other comes.
 */
#ifndef RECORD_WAIT_WRITER_H
#define RECORD_WAIT_WRITER_H

#include "device/ring_decoder.h"
#include "record/record_summary.h"
#include "record/sink.h"

/* A wait or a waker. Its numbers are those of the sink's epoch. */
struct wait_half {
	struct sample sample;
	u64 runnable_ns;
	u64 throttled_at; /* or 0 */
	u32 tid; /* that waited */
	u32 depth;
	u64 round; /* in which it came */
	bool is_paired;
};

/* All zeros but for the first three is a new one. */
struct wait_writer {
	struct sink *sink;
	struct record_summary *summary;
	u32 flags; /* the sampler's */
	VECTOR(struct wait_half) kept; /* oldest first */
	struct map places; /* in @kept plus one, by a wait's start and thread */
	u64 round;
	u64 latest_waking;
};

/* @sample is what has been made of @from, which is no event. */
void wait_writer_add(struct wait_writer *waits, const struct ring_sample *from,
		     const struct sample *sample, u32 depth);
/* Call between two readings of all rings. @is_behind: samples of earlier ones are still to come. */
void wait_writer_next_round(struct wait_writer *waits, bool is_behind);
/* Writes all that is kept. Call before the epoch ends. */
void wait_writer_flush(struct wait_writer *waits);

#endif
