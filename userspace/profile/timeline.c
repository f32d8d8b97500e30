// SPDX-License-Identifier: GPL-2.0
#include "profile/timeline.h"

#include <stdint.h>

#include "base/sort.h"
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
	AUTO_FREE u32 *nodes = xcalloc(count + 1, sizeof(*nodes));

	for (size_t i = 0; i < count; i++)
		nodes[i] = timeline->moments.items[i].node;
	recursion_fold(&profile->tree, &profile->frames, nodes, count);
	for (size_t i = 0; i < count; i++)
		timeline->moments.items[i].node = nodes[i];
}

moment_list *timeline_split(struct timeline *timeline, const struct tree *tree)
{
	const struct tree_node *nodes = tree->nodes.items;
	const struct moment *moments = timeline->moments.items;
	u32 *group_of = xcalloc(tree->nodes.count, sizeof(*group_of)), nr_groups = 0;
	moment_list *lists;

	for (u32 node = nodes[0].first_child; node; node = nodes[node].next_sibling)
		group_of[node] = nr_groups++;
	for (size_t node = 1; node < tree->nodes.count; node++) {
		if (nodes[node].parent)
			group_of[node] = group_of[nodes[node].parent];
	}
	lists = xcalloc(nr_groups + 1, sizeof(*lists));
	for (size_t i = 0; i < timeline->moments.count; i++)
		*vector_push(&lists[group_of[moments[i].node]]) = moments[i];
	vector_free(&timeline->moments);
	free(group_of);
	for (u32 i = 0; i < nr_groups; i++)
		sort_by_address(lists[i].items, lists[i].count, sizeof(struct moment));
	return lists;
}
