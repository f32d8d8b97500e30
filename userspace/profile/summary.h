/* SPDX-License-Identifier: GPL-2.0 */
/* What the selected samples add up to: the figures in a view's header. */
#ifndef PROFILE_SUMMARY_H
#define PROFILE_SUMMARY_H

#include "base/text.h"
#include "profile/selection.h"

struct summary {
	enum show show;
	const char *event; /* whose samples count as time on a CPU; clean */
	bool in_nanoseconds; /* the unit of weights */
	const char *weight_field; /* that the event's samples are weighed by, or NULL; clean */
	bool has_wakers; /* the latest recording was made with them */
	/* Of the first recording; clean, and may be empty: */
	const char *command, *target, *host;
	u64 start_time; /* of the first recording */
	/* At the stream's end, these two are narrowed to @span if there is one: */
	u64 start_realtime;
	u64 duration; /* of all recordings together */

	struct time_span span; /* the moments that are shown, where those are worth saying; or 0 */
	size_t nr_read, nr_found; /* recordings */

	u64 unselected; /* samples that the filters left out */
	u64 without_cgroup; /* of those and the selected ones */
	u64 samples;
	u64 weight;
	u64 cut[STACKWELL_END_COUNT + 1]; /* by reason; the last is for unknown ones */
	struct losses losses; /* of the whole recordings: no filter applies */
	u8 guessed_languages; /* a bit for each that the recordings have approximate frames of */
	bool shows_guesses;
	VECTOR(u64) at_depth; /* samples, by their number of addresses */
};

/* Forgets the samples, but not what they are of. */
void summary_reset(struct summary *summary);
void summary_add_sample(struct summary *summary, const struct sample *sample, u32 depth);
void summary_add_losses(struct summary *summary, const struct losses *losses);
u64 summary_lost(const struct summary *summary);
/* "cpu-clock", "off-CPU time", ... */
const char *summary_subject(const struct summary *summary);
/* Adds lines on samples, whole and cut stacks, losses, depths and guesses, each after @prefix. */
void summary_describe(const struct summary *summary, const char *prefix, struct buffer *text);

static inline bool end_is_cut(unsigned int end)
{
	return end > STACKWELL_END_WHOLE;
}

#endif
