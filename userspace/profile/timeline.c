// SPDX-License-Identifier: GPL-2.0
#include "profile/timeline.h"

#include <stdint.h>

#include "profile/recursion.h"

int timeline_load(struct timeline *timeline, struct profile *profile)
{
	const struct stream *stream = &profile->stream;
	u64 start = UINT64_MAX;
	int result;

	while ((result = profile_next(profile)) > 0) {
		const struct recording_info *info = reader_info(stream->reader);
		const u32 *leaves = profile_add_batch(profile);

		start = MIN(start, info->start_realtime);
		for (size_t i = 0; i < stream->samples.count; i++) {
			const struct sample *sample = &stream->samples.items[i];
			u64 elapsed = MAX(sample->time, info->start_time) - info->start_time;

			*vector_push(&timeline->moments) = (struct moment){
				.time = info->start_realtime + elapsed,
				.weight = sample->weight,
				.node = leaves[i],
				.is_wait = sample->kind != STACKWELL_KIND_EVENT,
			};
		}
	}
	timeline->start = timeline->moments.count ? start : stream->summary.start_realtime;
	return result;
}

void timeline_fold(struct timeline *timeline, struct profile *profile)
{
	size_t count = timeline->moments.count;
	u32 *nodes = xcalloc(count + 1, sizeof(*nodes));

	for (size_t i = 0; i < count; i++)
		nodes[i] = timeline->moments.items[i].node;
	recursion_fold(&profile->tree, &profile->frames, nodes, count);
	for (size_t i = 0; i < count; i++)
		timeline->moments.items[i].node = nodes[i];
	free(nodes);
}

static int compare_times(const void *first, const void *second)
{
	const struct moment *a = first, *b = second;

	return (a->time > b->time) - (a->time < b->time);
}

static void sort_by_time(struct moment *moments, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (moments[i].time < moments[i - 1].time) {
			qsort(moments, count, sizeof(*moments), compare_times);
			return;
		}
	}
}

size_t *timeline_sort(struct timeline *timeline, const struct tree *tree)
{
	const struct tree_node *nodes = tree->nodes.items;
	u32 *group_of = xcalloc(tree->nodes.count, sizeof(*group_of)), nr_groups = 0;
	size_t count = timeline->moments.count, *ends;
	struct moment *sorted = xcalloc(count + 1, sizeof(*sorted));

	for (u32 node = nodes[0].first_child; node; node = nodes[node].next_sibling)
		group_of[node] = nr_groups++;
	for (size_t node = 1; node < tree->nodes.count; node++) {
		if (nodes[node].parent)
			group_of[node] = group_of[nodes[node].parent];
	}
	/* Each entry is first where its group begins, and moves on as that is filled. */
	ends = xcalloc(nr_groups + 1, sizeof(*ends));
	for (size_t i = 0; i < count; i++)
		ends[group_of[timeline->moments.items[i].node] + 1]++;
	for (u32 group = 1; group < nr_groups; group++)
		ends[group] += ends[group - 1];
	for (size_t i = 0; i < count; i++)
		sorted[ends[group_of[timeline->moments.items[i].node]]++] =
			timeline->moments.items[i];
	for (size_t group = 0, start = 0; group < nr_groups; start = ends[group++])
		sort_by_time(sorted + start, ends[group] - start);

	free(group_of);
	free(timeline->moments.items);
	timeline->moments.items = sorted;
	timeline->moments.capacity = count;
	return ends;
}
