/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions at which samples were taken, by function. */
#ifndef PROFILE_INSTRUCTIONS_H
#define PROFILE_INSTRUCTIONS_H

#include "profile/stream.h"

struct sampled_instruction {
	u64 offset; /* as location.offset; some byte of the instruction */
	u64 count;
	u64 weight;
};

struct sampled_function {
	const char *name; /* these three are the frame table's */
	const char *symbol;
	const char *dso;
	struct object object;
	struct function_name recorded; /* with the start, even where only a file at hand knows it */
	VECTOR(struct sampled_instruction) instructions;
	u64 count;
	u64 weight;
};

/* All zeros is an empty one. */
struct sampled_code {
	VECTOR(struct sampled_function) functions;
	u64 weight; /* of all samples */

	struct intern_set function_keys, strings;
	struct map by_offset; /* from an offset and a function, to a place in its instructions */
	VECTOR(u32) function_at; /* each location of the epoch, or 0 until it is needed */
};

/* Call this with each batch of @stream. */
void instructions_add_batch(struct sampled_code *set, struct stream *stream);
/* Takes one part in @divisor off every weight. With 1, the samples are forgotten. */
void instructions_fade(struct sampled_code *set, u64 divisor);

#endif
