/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording came to: the progress line and the closing summary. */
#ifndef RECORD_RECORD_SUMMARY_H
#define RECORD_RECORD_SUMMARY_H

#include "base/map.h"
#include "device/sampler.h"
#include "recording/model.h"

struct culprit {
	char *path;
	u64 stacks;
	int error; /* of opening it, or 0 */
};

/* All zeros is an empty one. */
struct tally {
	u64 samples;
	u64 cut[STACKWELL_END_COUNT + 1]; /* the last is for reasons of a later module */
	u32 deepest;
	VECTOR(struct culprit) culprits; /* where user stacks broke */
	struct map culprit_of_file;
	struct stackwell_stats stats; /* as last read */
	bool tables_are_full;
	bool has_split_events; /* so that each part runs only some of the time */
	bool shows_progress;
};

/* Whether the last frame's code, or its file, has to do with it. */
static inline bool end_blames_code(unsigned int end)
{
	return (end >= STACKWELL_END_UNREADABLE && end <= STACKWELL_END_UNKNOWN_REGISTER) ||
	       end == STACKWELL_END_RETURN_PROBE || end == STACKWELL_END_FILE_UNREADABLE;
}

static inline void tally_add(struct tally *tally, const struct sample *sample, u32 depth)
{
	unsigned int end =
		sample->user_end > STACKWELL_END_WHOLE ? sample->user_end : sample->kernel_end;

	tally->samples++;
	if (end > STACKWELL_END_WHOLE)
		tally->cut[MIN(end, STACKWELL_END_COUNT)]++;
	tally->deepest = MAX(tally->deepest, depth);
}

/* A stack broke in the code with this id and path. */
void tally_blame(struct tally *tally, u32 file, const char *path, int error);
void tally_show_progress(struct tally *tally, u64 elapsed_ns, u64 bytes);
void tally_hide_progress(struct tally *tally);
/* @destination is NULL where nothing was kept. */
void tally_print(struct tally *tally, const struct sampler *sampler, const char *destination,
		 u64 bytes);
void tally_print_costs(const struct tally *tally, u64 reader_ns);
void tally_free(struct tally *tally);

#endif
