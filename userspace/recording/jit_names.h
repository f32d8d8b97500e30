/* SPDX-License-Identifier: GPL-2.0 */
/* The names of generated code in a whole recording, by image, address and time. */
#ifndef RECORDING_JIT_NAMES_H
#define RECORDING_JIT_NAMES_H

#include "base/intern.h"
#include "recording/chunk_input.h"
#include "recording/model.h"

struct jit_name {
	u64 image;
	u64 start;
	u64 end;
	u64 since;
	u64 order; /* in the file */
	const char *name;
	u32 furthest; /* the entry that reaches furthest in the subtree of which this is the root */
};

/* All zeros is an empty one. */
struct jit_names {
	VECTOR(struct jit_name) entries; /* when sorted, an implicit interval tree */
	struct intern_set text;
	u64 nr_added;
	bool is_sorted;
	bool is_full; /* names were left out */
};

/* Adds the names of an expanded chunk, as far as it is well formed. Returns whether all was. */
bool jit_names_decode(struct jit_names *names, const struct buffer *raw);
/*
 * The name that @address had at @time, or all zeros. Narrows @span to the times for which the
 * answer is the same.
 */
struct function_name jit_names_find(struct jit_names *names, u64 image, u64 address, u64 time,
				    struct time_span *span);
bool jit_names_has_image(struct jit_names *names, u64 image);
void jit_names_deinit(struct jit_names *names);

#endif
