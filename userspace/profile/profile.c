// SPDX-License-Identifier: GPL-2.0
#include "profile/profile.h"

int profile_init(struct profile *profile, const struct selection *selection,
		 enum frame_detail detail, unsigned int grouping)
{
	*profile = (struct profile){ .groups.keys = grouping };
	profile->frames.has_full_paths = selection->has_full_paths;
	tree_init(&profile->tree);
	return stream_init(&profile->stream, selection, &profile->frames, detail);
}

void profile_forget_nodes(struct profile *profile)
{
	vector_free(&profile->placements);
	map_free(&profile->other_placements);
	groups_forget_nodes(&profile->groups);
	map_free(&profile->limited_stacks);
}

void profile_clear(struct profile *profile)
{
	tree_free(&profile->tree);
	tree_init(&profile->tree);
	profile_forget_nodes(profile);
	summary_reset(&profile->stream.summary);
}

void profile_rewind(struct profile *profile)
{
	profile_clear(profile);
	stream_restart(&profile->stream);
	profile->stream.has_begun = false;
}

/*
 * Under all bases but its first, a node's placement costs an entry of a hash table. So it is kept
 * only for leaves and at every 16th depth, from where the rest is soon placed again.
 */
static bool is_worth_an_entry(const struct profile *profile, u32 recorded, u32 leaf)
{
	const u32 stride = 16;

	return recorded == leaf || profile->stream.epoch.depths.items[recorded] % stride == 0;
}

static u32 find_placement(const struct profile *profile, u32 base, u32 recorded, u32 leaf)
{
	const struct placement *first = &profile->placements.items[recorded];

	if (first->base == base)
		return first->node;
	if (!first->base || !is_worth_an_entry(profile, recorded, leaf))
		return 0;
	return map_get(&profile->other_placements, base, recorded);
}

static void keep_placement(struct profile *profile, struct placement placement, u32 recorded,
			   u32 leaf)
{
	struct placement *first = &profile->placements.items[recorded];

	if (!first->base)
		*first = placement;
	else if (is_worth_an_entry(profile, recorded, leaf))
		*map_slot(&profile->other_placements, placement.base, recorded) = placement.node;
}

/* Puts one part of a stack under @base, in time proportional to what is new of it. */
static u32 place_part(struct profile *profile, u32 base, u32 leaf, u8 end)
{
	struct epoch_frames *epoch = &profile->stream.epoch;
	u32 cut = epoch_frames_cut(epoch, end), node = 0;

	if (cut)
		base = tree_child(&profile->tree, base, cut);
	for (u32 at = leaf; at; at = epoch->batch.nodes[at].parent) {
		node = find_placement(profile, base, at, leaf);
		if (node)
			break;
		*vector_push(&profile->pending) = at;
	}
	node = node ?: base;
	while (profile->pending.count) {
		u32 at = profile->pending.items[--profile->pending.count];
		const u32 *frames;
		u32 count = epoch_frames_at(epoch, epoch->batch.nodes[at].location, &frames);

		while (count)
			node = tree_child(&profile->tree, node, frames[--count]);
		keep_placement(profile, (struct placement){ base, node }, at, leaf);
	}
	return node;
}

/* A stack that --max-stack shortens shares no root with what was recorded. */
static u32 place_limited(struct profile *profile, u32 group, const struct sample *sample)
{
	struct map *known = &profile->limited_stacks;
	u32 *whose = map_slot(known, (u64)group << 8 | sample->kernel_end, 0), *node;

	if (!*whose)
		*whose = known->count;
	node = map_slot(known, (u64)sample->user_stack << 32 | sample->kernel_stack, *whose);
	if (*node)
		return *node;
	epoch_frames_list(&profile->stream.epoch, sample, &profile->pending);
	for (*node = group; profile->pending.count; profile->pending.count--)
		*node = tree_child(&profile->tree, *node,
				   profile->pending.items[profile->pending.count - 1]);
	return *node;
}

static u32 place_stack(struct profile *profile, u32 base, const struct sample *sample)
{
	struct epoch_frames *epoch = &profile->stream.epoch;
	u32 limit = epoch->selection->max_stack;

	if (limit && epoch_frames_depth(epoch, sample) > limit)
		return place_limited(profile, base, sample);
	base = place_part(profile, base, sample->user_stack, sample->user_end);
	return place_part(profile, base, sample->kernel_stack, sample->kernel_end);
}

static u32 place_waker(struct profile *profile, u32 node, const struct sample *wait)
{
	struct sample waker = sample_of_waker(*wait);
	u32 frames[2];

	epoch_frames_waker(&profile->stream.epoch, &wait->waker, frames);
	for (size_t i = 0; i < ARRAY_SIZE(frames); i++)
		node = tree_child(&profile->tree, node, frames[i]);
	return place_stack(profile, node, &waker);
}

static u32 place_sample(struct profile *profile, const struct sample *sample, u64 interval)
{
	struct epoch_frames *epoch = &profile->stream.epoch;
	u32 state = epoch_frames_state(epoch, sample, profile->stream.summary.show);
	u32 group = groups_place(&profile->groups, &profile->stream, &profile->tree, sample,
				 interval),
	    node;

	if (profile->leaves_out_stacks)
		return tree_child(&profile->tree, group, profile->tree.nodes.items[group].frame);
	while (profile->placements.count < epoch->batch.nr_nodes)
		*vector_push(&profile->placements) = (struct placement){ 0 };
	node = place_stack(profile, group, sample);
	if (!state && node == group)
		state = frames_add_marker(&profile->frames, FRAME_STATE, "no stack");
	if (state)
		node = tree_child(&profile->tree, node, state);
	return sample->waker.kind ? place_waker(profile, node, sample) : node;
}

/* Returns the node of its first part. */
static u32 add_in_intervals(struct profile *profile, const struct sample *sample)
{
	struct sample rest = *sample;
	u32 first = 0;

	do {
		u64 weight, interval = intervals_take(&profile->groups.intervals, &profile->stream,
						      &rest, &weight);
		struct tally tally = tally_of_sample(weight);
		u32 node = place_sample(profile, sample, interval);

		tree_add(&profile->tree, node, &tally);
		first = first ?: node;
	} while (rest.weight);
	return first;
}

u32 profile_add(struct profile *profile, const struct sample *sample)
{
	struct tally tally = tally_of_sample(sample->weight);
	u32 node;

	if (profile->groups.keys & GROUP_TIME)
		return add_in_intervals(profile, sample);
	node = place_sample(profile, sample, 0);
	tree_add(&profile->tree, node, &tally);
	return node;
}

/* The tallies are added in a loop of their own, so that their cache misses overlap. */
const u32 *profile_add_batch(struct profile *profile)
{
	const struct sample *samples = profile->stream.samples.items;
	size_t count = profile->stream.samples.count;

	vector_reserve(&profile->leaves, count);
	if (profile->groups.keys & GROUP_TIME) {
		for (size_t i = 0; i < count; i++)
			profile->leaves.items[i] = add_in_intervals(profile, &samples[i]);
		return profile->leaves.items;
	}
	for (size_t i = 0; i < count; i++)
		profile->leaves.items[i] = place_sample(profile, &samples[i], 0);
	for (size_t i = 0; i < count; i++) {
		struct tally tally = tally_of_sample(samples[i].weight);

		tree_add(&profile->tree, profile->leaves.items[i], &tally);
	}
	return profile->leaves.items;
}

int profile_next(struct profile *profile)
{
	int result = stream_next(&profile->stream);

	if (result <= 0 || profile->stream.epoch.batch.starts_epoch)
		profile_forget_nodes(profile);
	return result;
}

int profile_load(struct profile *profile)
{
	int result;

	while ((result = profile_next(profile)) > 0)
		profile_add_batch(profile);
	return result;
}
