/* SPDX-License-Identifier: GPL-2.0 */
/* The module's lists of executable mappings, fetched when first wanted. */
#ifndef DEVICE_SPACES_H
#define DEVICE_SPACES_H

#include <linux/stackwell.h>

#include "base/alloc.h"
#include "base/map.h"
#include "device/sampler.h"

struct space {
	u32 id; /* 0: the module has no such space */
	u32 count;
	u64 image;
	u64 stack_start;
	struct stackwell_mapping mappings[];
};

/* All zeros but for the sampler is an empty set. */
struct spaces {
	const struct sampler *sampler;
	VECTOR(struct space *) list;
	struct map by_id;
	VECTOR(struct stackwell_mapping) scratch;
};

/* Where a frame was sampled. */
struct origin {
	u32 pid;
	u32 space_id; /* or 0: then a plain address is of generated code */
	const struct space *space; /* NULL without an id, or if the module has forgotten it */
	u8 isa;
	bool is_walked_here; /* and not by the module */
	u64 image;
	u64 time; /* CLOCK_MONOTONIC */
};

/* Two samples with the same scope have the same code at each plain address. */
static inline u64 origin_scope(const struct origin *origin)
{
	return origin->space_id ?: origin->image;
}

static inline size_t space_size(const struct space *space)
{
	return sizeof(*space) + space->count * sizeof(space->mappings[0]);
}

/* These return NULL if there is none. A space is valid until spaces_forget(). */
const struct space *spaces_get(struct spaces *spaces, u32 id);
const struct space *spaces_snapshot(struct spaces *spaces, u32 tid);
/* The first mapping that ends after @address, or NULL. */
const struct stackwell_mapping *space_search(const struct space *space, u64 address);
void spaces_forget(struct spaces *spaces);

#endif
