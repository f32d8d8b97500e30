/* SPDX-License-Identifier: GPL-2.0 */
/* What a recording came to: the progress line and the closing summary. */
#ifndef RECORD_RECORD_SUMMARY_H
#define RECORD_RECORD_SUMMARY_H

#include "base/map.h"
#include "device/sampler.h"
#include "recording/model.h"
#include "symbols/nameless.h"

struct culprit {
	char *path;
	u64 stacks;
	int error; /* of opening it, or 0 */
};

/* All zeros is an empty one. */
struct record_summary {
	u64 samples;
	u64 cut[STACKWELL_END_COUNT + 1]; /* the last is for reasons of a later module */
	u32 deepest;
	VECTOR(struct culprit) culprits; /* where user stacks broke */
	struct map culprit_of_file;
	struct stackwell_stats stats; /* as last read */
	bool tables_are_full;
	bool has_guessed_java;
	bool has_split_events; /* so that each part runs only some of the time */
	bool shows_progress;
};

/* Whether the last frame's code, or its file, has to do with it. */
static inline bool end_blames_code(unsigned int end)
{
	return (end >= STACKWELL_END_UNREADABLE && end <= STACKWELL_END_UNKNOWN_REGISTER) ||
	       end == STACKWELL_END_RETURN_PROBE || end == STACKWELL_END_FILE_UNREADABLE;
}

static inline void record_summary_add(struct record_summary *summary, const struct sample *sample,
				      u32 depth)
{
	unsigned int end =
		sample->user_end > STACKWELL_END_WHOLE ? sample->user_end : sample->kernel_end;

	summary->samples++;
	if (end > STACKWELL_END_WHOLE)
		summary->cut[MIN(end, STACKWELL_END_COUNT)]++;
	summary->deepest = MAX(summary->deepest, depth);
}

/* A stack broke in the code with this id and path. */
void record_summary_blame(struct record_summary *summary, u32 file, const char *path, int error);
void record_summary_show_progress(struct record_summary *summary, u64 elapsed_ns, u64 bytes);
void record_summary_hide_progress(struct record_summary *summary);
/* @destination is NULL where nothing was kept. */
void record_summary_print(struct record_summary *summary, const struct sampler *sampler,
			  const char *destination, u64 bytes);
void record_summary_print_nameless(struct nameless *nameless);
void record_summary_print_costs(const struct record_summary *summary, u64 reader_ns);

#endif
