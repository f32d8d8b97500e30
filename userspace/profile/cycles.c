// SPDX-License-Identifier: GPL-2.0
/*
 * A walk keeps the path to the current node. While a path goes on repeating, a step costs one
 * comparison. Elsewhere the candidates for a period are the distances to the nearest earlier
 * calls of the same frame, and a hash of the path checks each in constant time. So a cycle of any
 * period is found, provided that some frame in it comes up no more than MAX_CANDIDATES times a
 * turn.
 */
#include "profile/cycles.h"

#define MAX_CANDIDATES 32
#define HASH_BASE 0x9e3779b97f4a7c15ULL

struct step {
	u32 node;
	u32 frame;
	u32 earlier; /* the depth of the last step before with the same frame, or 0 */
	u32 period; /* of the repetition that this step is in, or 0 */
	u32 length; /* of that, up to here */
	u64 hash; /* of the path up to here */
	u64 power; /* HASH_BASE to the depth */
};

static u64 hash_of_last(const struct step *path, u32 depth, u32 count)
{
	return path[depth].hash - path[depth - count].hash * path[count].power;
}

static void find_period(struct step *path, u32 depth)
{
	struct step *step = &path[depth];
	u32 earlier = step->earlier;

	for (int i = 0; earlier && i < MAX_CANDIDATES; i++, earlier = path[earlier].earlier) {
		u32 period = depth - earlier, length = period;

		if (period > depth / 2)
			break;
		/* Within a repetition, the only other periods are multiples of its own. */
		if (2 * period <= step->length ||
		    hash_of_last(path, depth, period) != hash_of_last(path, earlier, period))
			continue;
		while (length < depth &&
		       path[depth - length].frame == path[depth - length + period].frame)
			length++;
		if (length >= 2 * period && length > step->length) {
			step->period = period;
			step->length = length;
		}
	}
}

static void take_step(struct step *path, u32 depth, bool direct_only)
{
	const struct step *last = &path[depth - 1];
	struct step *step = &path[depth];

	step->hash = last->hash * HASH_BASE + step->frame;
	step->power = last->power * HASH_BASE;
	if (last->period && path[depth - last->period].frame == step->frame) {
		step->period = last->period;
		step->length = last->length + 1;
	} else if (!direct_only) {
		find_period(path, depth);
	} else if (depth > 1 && last->frame == step->frame) {
		step->period = 1;
		step->length = 2;
	}
}

struct cycle *cycles_find(const struct tree *tree, u32 frame_limit, bool direct_only)
{
	AUTO_FREE u32 *latest = xcalloc(frame_limit, sizeof(*latest));
	AUTO_FREE VECTOR(struct step) path = { 0 };
	struct cycle *cycles = NULL;

	*vector_push(&path) = (struct step){ .power = 1 };
	for (struct tree_walk walk = { 0 }; tree_step(tree, &walk);) {
		u32 frame = tree->nodes.items[walk.node].frame;
		struct step *step;

		if (walk.leaving) {
			latest[frame] = path.items[--path.count].earlier;
			continue;
		}
		step = vector_push(&path);
		*step = (struct step){ .node = walk.node,
				       .frame = frame,
				       .earlier = latest[frame] };
		latest[frame] = walk.depth;
		take_step(path.items, walk.depth, direct_only);
		if (!step->period || step->length % step->period)
			continue;
		cycles = cycles ?: xcalloc(tree->nodes.count, sizeof(*cycles));
		cycles[walk.node] = (struct cycle){
			.caller = path.items[walk.depth - step->length].node,
			.period = step->period,
			.turns = step->length / step->period,
		};
	}
	return cycles;
}
