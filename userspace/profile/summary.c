// SPDX-License-Identifier: GPL-2.0
#include "profile/summary.h"

#include <string.h>

void summary_reset(struct summary *summary)
{
	summary->duration = summary->unselected = summary->samples = summary->weight = 0;
	summary->without_cgroup = 0;
	memset(summary->cut, 0, sizeof(summary->cut));
	summary->losses = (struct losses){ 0 };
	summary->at_depth.count = 0;
}

void summary_add_sample(struct summary *summary, const struct sample *sample, u32 depth)
{
	unsigned int end = end_is_cut(sample->user_end) ? sample->user_end : sample->kernel_end;

	summary->samples++;
	summary->weight += sample->weight;
	if (end_is_cut(end))
		summary->cut[MIN(end, STACKWELL_END_COUNT)]++;
	while (summary->at_depth.count <= depth)
		*vector_push(&summary->at_depth) = 0;
	summary->at_depth.items[depth]++;
}

void summary_add_losses(struct summary *summary, const struct losses *losses)
{
	for (size_t i = 0; i < ARRAY_SIZE(losses->lost); i++)
		summary->losses.lost[i] += losses->lost[i];
	summary->losses.throttled += losses->throttled;
	summary->losses.unpaired_waits += losses->unpaired_waits;
}

const char *summary_subject(const struct summary *summary)
{
	static const char *const subjects[] = {
		[SHOW_OFF_CPU] = "off-CPU time",
		[SHOW_WALL] = "wall time",
		[SHOW_LOCK] = "lock waits",
	};

	return subjects[summary->show] ?: summary->event;
}

static u64 sum(const u64 *counts, size_t nr_counts)
{
	u64 total = 0;

	while (nr_counts)
		total += counts[--nr_counts];
	return total;
}

u64 summary_lost(const struct summary *summary)
{
	return sum(summary->losses.lost, ARRAY_SIZE(summary->losses.lost));
}

/* Adds "5 @what (3 one cause, 2 another)". */
static void add_by_cause(struct buffer *text, const char *what, const u64 *counts, size_t nr_counts,
			 const char *(*cause_name)(unsigned int))
{
	u64 total = sum(counts, nr_counts);
	const char *separator = " (";

	text_add_count(text, total);
	text_printf(text, " %s", what);
	for (size_t i = 0; i < nr_counts; i++) {
		if (!counts[i])
			continue;
		text_add(text, separator);
		text_add_count(text, counts[i]);
		text_printf(text, " %s", cause_name(i));
		separator = ", ";
	}
	if (total)
		text_add_char(text, ')');
}

static void add_depths(const struct summary *summary, struct buffer *text)
{
	static const struct {
		const char *name;
		u64 percentile;
	} marks[] = {
		{ "min", 0 }, { "median", 50 }, { "90%", 90 }, { "99%", 99 }, { "max", 100 }
	};
	size_t depth = 0;
	u64 seen = summary->at_depth.items[0];

	for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
		while (!seen || seen * 100 < summary->samples * marks[i].percentile)
			seen += summary->at_depth.items[++depth];
		text_printf(text, "%s%s ", i ? ", " : "", marks[i].name);
		text_add_count(text, depth);
	}
}

static void add_span(const struct summary *summary, struct buffer *text)
{
	text_add_moments(text, summary->span);
	if (summary->nr_found == 1)
		return;
	text_add(text, ", from ");
	text_add_count(text, summary->nr_read);
	text_add(text, " of ");
	text_add_count(text, summary->nr_found);
	text_add(text, " recordings");
}

void summary_describe(const struct summary *summary, const char *prefix, struct buffer *text)
{
	const struct losses *losses = &summary->losses;
	u64 whole = summary->samples - sum(summary->cut, ARRAY_SIZE(summary->cut));
	double share = percent(whole, summary->samples);

	text_printf(text, "%sSamples: ", prefix);
	text_add_count(text, summary->samples);
	text_printf(text, " of %s, ", summary_subject(summary));
	if (summary->in_nanoseconds)
		text_add_duration(text, summary->weight);
	else
		text_add_count(text, summary->weight);
	if (summary->weight_field)
		text_printf(text, " of %s in all", summary->weight_field);
	else
		text_add(text, summary->in_nanoseconds ? " in all" : " events in all");
	if (summary->unselected) {
		text_add(text, "; the filters left out ");
		text_add_count(text, summary->unselected);
	}

	text_printf(text, "\n%sStacks:  ", prefix);
	text_add_count(text, whole);
	/* One cut stack in a million must not round to a perfect score. */
	text_printf(text, " whole (%.2f%%), ",
		    whole < summary->samples ? MIN(share, 99.99) : share);
	add_by_cause(text, "cut", summary->cut, ARRAY_SIZE(summary->cut), end_reason_name);
	text_add(text, ", ");
	add_by_cause(text, "lost", losses->lost, ARRAY_SIZE(losses->lost), loss_name);
	if (losses->throttled) {
		text_add(text, "; times throttled by the kernel: ");
		text_add_count(text, losses->throttled);
	}

	if (summary->samples) {
		text_printf(text, "\n%sDepth:   ", prefix);
		add_depths(summary, text);
	}
	if (summary->span.last) {
		text_printf(text, "\n%sTime:    ", prefix);
		add_span(summary, text);
	}
	if (summary->guessed_languages) {
		text_printf(text, "\n%sInlined: at the leaf, these frames are approximate%s",
			    prefix, summary->shows_guesses ? "" : ", and only --inline shows them");
		if (summary->guessed_languages & 1 << LANGUAGE_JAVA)
			text_add(text, "; " ADVICE_ON_JAVA_GUESSES);
	}
	text_add_char(text, '\n');
}
