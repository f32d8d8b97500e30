/* SPDX-License-Identifier: GPL-2.0 */
/* The tables of an epoch, decoded from its chunks and checked. */
#ifndef RECORDING_EPOCH_H
#define RECORDING_EPOCH_H

#include "base/intern.h"
#include "recording/chunk_input.h"
#include "recording/sample_coding.h"

/* A recording's description, and the memory behind it. */
struct description {
	struct recording_info info;
	VECTOR(struct recording_event) events;
	VECTOR(struct recording_property) properties;
	struct intern_set text;
	bool is_known;
};

struct epoch {
	VECTOR(struct object) objects;
	VECTOR(struct location) locations;
	VECTOR(struct function_name) names;
	VECTOR(struct node) nodes;
	VECTOR(struct thread) threads;
	bool has_jit;

	/* What the latest chunk held. */
	VECTOR(struct sample) samples;
	struct losses losses;

	/*
	 * Renamed generated code adds locations and nodes that the file does not have. These lead
	 * from the file's numbers to those of the tables.
	 */
	VECTOR(u32) location_numbers;
	VECTOR(u32) node_numbers;

	VECTOR(struct function_name) functions;
	VECTOR(u64) last_offsets; /* of each object */
	u32 last_named;
	struct sample_coder coder;
	struct intern_set text;
};

enum decoded {
	DECODED,
	MALFORMED,
	PAST_LIMIT, /* of the format; a message has said which */
};

void epoch_init(struct epoch *epoch);
void epoch_deinit(struct epoch *epoch);
/*
 * Adds an expanded chunk, and fills @description unless it is known. After a failure the epoch is
 * of no more use. @file is for messages.
 */
enum decoded epoch_decode(struct epoch *epoch, struct description *description,
			  const struct buffer *raw, const char *file);
void description_deinit(struct description *description);

#endif
