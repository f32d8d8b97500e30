/* SPDX-License-Identifier: GPL-2.0 */
/* A sample is written as its differences from the one before it in the epoch. */
#ifndef RECORDING_SAMPLE_CODING_H
#define RECORDING_SAMPLE_CODING_H

#include "base/intern.h"
#include "recording/format.h"
#include "recording/model.h"

/* All zeros at the start of an epoch. */
struct sample_coder {
	struct sample last;
	u64 interval; /* between the last two */
	u32 newest_stack;
};

/* One more than the highest number that a sample may refer to. */
struct sample_bounds {
	u32 events;
	u32 locations;
	u32 nodes;
	u32 threads;
	struct intern_set *text; /* keeps their fields */
};

void sample_encode(struct sample_coder *coder, struct buffer columns[MAX_COLUMNS],
		   const struct sample *sample);
/* Leaves the sample in @coder->last. One that is out of bounds fails a column. */
void sample_decode(struct sample_coder *coder, struct cursor columns[MAX_COLUMNS],
		   const struct sample_bounds *bounds);

#endif
