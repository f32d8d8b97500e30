/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reads one CPU's ring. It shares no code with the reader, and ends the test at any record that
 * breaks the ABI's rules.
 */
#ifndef SELFTESTS_RING_H
#define SELFTESTS_RING_H

#include <linux/stackwell.h>

#include "lib/system.h"

#define COPY_BLOCK 4096

struct chain {
	u64 *words; /* from the root */
	u32 length;
	u32 room;
};

struct ring {
	struct stackwell_ring *control; /* NULL for a CPU that is not present */
	const u8 *data;
	u64 size;
	u64 tail;
	u64 *record; /* the latest, in one piece */
	size_t record_room;
	struct chain chains[STACKWELL_NR_SLOTS + 1]; /* the last is for samples without a slot */
	struct chain runtime_chains[STACKWELL_NR_SLOTS + 1];
	struct {
		u64 id;
		char *path;
	} cgroups[STACKWELL_NR_CGROUP_PLACES];
};

struct runtime_frame {
	u64 key;
	u64 position;
};

/* What it points to lasts until the next read of the same ring. */
struct sample {
	struct stackwell_sample head;
	int cpu;
	const u64 *kernel; /* head.nr_kernel words, from the leaf */
	const u64 *user_from_root;
	u32 user_length;
	const struct stackwell_registers *registers; /* of a stack copy */
	u64 copied_bytes;
	const struct stackwell_join *join; /* or NULL */
	u64 join_sp;
	const struct stackwell_join *resume; /* or NULL */
	u64 resume_sp;
	const struct stackwell_runtime *runtime; /* or NULL */
	const struct runtime_frame *runtime_from_root;
	u32 runtime_depth;
	u32 nr_objects;
	const struct stackwell_segment *objects; /* the first of so many in a row */
	bool has_thread_pointer;
	const u8 *data; /* of its event, or NULL */
	u32 data_size;
	u64 throttled_at;
	const char *cgroup; /* or NULL */
};

/* Returns 0, or -1 with errno set. */
int ring_map(struct ring *ring, int fd, int cpu, u64 size);
void ring_unmap(struct ring *ring);
/* Returns false if the ring is empty. */
bool ring_read(struct ring *ring, struct sample *sample);

static inline u64 user_frame(const struct sample *sample, u32 from_leaf)
{
	require(from_leaf < sample->user_length);
	return sample->user_from_root[sample->user_length - 1 - from_leaf];
}

static inline const struct stackwell_segment *segment_after(const struct stackwell_segment *segment)
{
	return (const void *)((const u8 *)(segment + 1) + segment->size);
}

static inline const struct stackwell_field *field_after(const struct stackwell_field *field)
{
	return (const void *)((const u8 *)(field + 1) + STACKWELL_FIELD_BYTES(*field));
}

static inline bool is_marker(u64 word)
{
	return word >= STACKWELL_MARKER_MIN;
}

/* Real addresses, kernel and user together. */
u32 sample_nr_frames(const struct sample *sample);

/* An emulated CPU can be held up at any moment. */
static inline bool was_cut_for_time(const struct sample *sample)
{
	return sample->head.user_end == STACKWELL_END_BUDGET ||
	       sample->head.user_end == STACKWELL_END_TIME_LIMIT;
}

#endif
