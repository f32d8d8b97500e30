/* SPDX-License-Identifier: GPL-2.0 */
/* Takes the records of a ring apart, and rebuilds the chains that they send as changes. */
#ifndef DEVICE_RING_DECODER_H
#define DEVICE_RING_DECODER_H

#include <stackwell/portable.h>

#include "base/buffer.h"

/* Frames and markers, from the root. */
struct user_chain {
	VECTOR(u64) words;
	u32 nr_markers;
	u32 unchanged; /* the words before this are as they were when its user last set it */
	const void *user; /* where it may have several */
};

struct stack_block {
	u64 address;
	const void *bytes;
};

struct known_cgroup {
	u64 id;
	struct buffer path; /* with its NUL */
};

/* One for each ring. All zeros is a new one. */
struct ring_decoder {
	/* The last of each is for samples without a slot. */
	struct user_chain chains[STACKWELL_NR_SLOTS + 1];
	struct user_chain runtime_chains[STACKWELL_NR_SLOTS + 1];
	VECTOR(struct stack_block) blocks;
	struct known_cgroup cgroups[STACKWELL_NR_CGROUP_PLACES];
};

/* Points into the record and the decoder. */
struct ring_sample {
	const struct stackwell_sample *header; /* NULL: a record of another type */
	const u64 *kernel; /* from the leaf, and followed by the user frames that were sent */
	u32 slot; /* of the user part in the decoder's chains; a copy leaves that as it was */
	const struct stackwell_registers *registers; /* of a stack copy, or NULL */
	const struct stack_block *blocks; /* of its memory, in address order */
	size_t nr_blocks;
	const struct stackwell_segment *join; /* or NULL */
	const u64 *callers; /* from the root: what the join keeps */
	u32 nr_callers;
	const struct stackwell_segment *resume; /* or NULL */
	u64 thread_pointer; /* of a blocked thread */
	const struct stackwell_runtime *runtime; /* or NULL */
	u32 runtime_slot;
	const u8 *segments;
	const u8 *end;
};

static inline bool word_is_marker(u64 word)
{
	return word >= STACKWELL_MARKER_MIN;
}

/* Returns the path, until the next record is decoded; or NULL if this ring has not brought it. */
static inline const char *ring_cgroup_path(const struct ring_decoder *decoder, u64 id)
{
	const struct known_cgroup *known = &decoder->cgroups[STACKWELL_CGROUP_PLACE(id)];

	return known->id == id ? (const char *)known->path.items : NULL;
}

/*
 * Decodes the first record of the @size bytes at @bytes, which are aligned to 8. Returns its size,
 * or 0 if it is malformed.
 */
u32 ring_decode(struct ring_decoder *decoder, const void *bytes, u64 size,
		struct ring_sample *sample);
/* Keeps the @keep root-most words, and adds @count that are in order from the leaf. */
void user_chain_change(struct user_chain *chain, u32 keep, const u64 *words, u32 count);
/* The same, but it notes how many more of the words stay as they are. */
void user_chain_replace(struct user_chain *chain, u32 keep, const u64 *words, u32 count);
/* Likewise for a whole chain, in order from the root. */
void user_chain_set(struct user_chain *chain, const u64 *words, u32 count);
/* Returns the sample's first of that type, or NULL. */
const struct stackwell_segment *ring_find_segment(const struct ring_sample *sample, u32 type);
/* Returns the next segment, which its bytes follow; NULL at the end. */
const struct stackwell_segment *ring_next_segment(const u8 **next, const u8 *end);

#endif
