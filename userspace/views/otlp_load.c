// SPDX-License-Identifier: GPL-2.0
/* Makes of recordings the list of stacks that OTLP requests are cut from. */
#include "views/otlp.h"

#include <stdint.h>

#include "profile/depth_limit.h"
#include "profile/recursion.h"

static void note_property(struct otlp *otlp, const char **agreed, const char *value)
{
	value = frames_string(&otlp->profile->frames, value);
	*agreed = !*agreed || *agreed == value ? value : "";
}

/* Stands in for reader_next(), since only its last call finds when a recording ended. */
static int read_and_note(void *context, struct reader *reader, struct batch *batch)
{
	struct otlp *otlp = context;
	int result = reader_next(reader, batch);
	const struct recording_info *info = reader_info(reader);
	u64 length = MAX(reader_end_time(reader), info->start_time) - info->start_time;

	note_property(otlp, &otlp->host, recording_property(info, "host"));
	note_property(otlp, &otlp->kernel, recording_property(info, "kernel"));
	note_property(otlp, &otlp->architecture, recording_property(info, "architecture"));
	otlp->start = MIN(otlp->start, info->start_realtime);
	otlp->end = MAX(otlp->end, info->start_realtime + length);
	return result;
}

/* A clock samples a CPU that has nothing to do as well, and a store would take that for work. */
static bool is_idle_time(const struct summary *summary, const struct view_frame *group)
{
	return summary->in_nanoseconds && !group->tid && starts_with(group->name, "swapper");
}

static void list_stacks(struct otlp *otlp)
{
	const struct profile *profile = otlp->profile;
	const struct tree *tree = &profile->tree;
	AUTO_FREE struct otlp_stack *of_node = xcalloc(tree->nodes.count, sizeof(*of_node));

	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		const struct view_frame *frame = frames_get(&profile->frames, node->frame);

		of_node[i] = of_node[node->parent];
		if (!node->parent) {
			of_node[i].cgroup = group_cgroup(frame);
			if (is_idle_time(&profile->stream.summary, frame))
				of_node[i].series = SERIES_IDLE;
		} else if (of_node[i].series == SERIES_IDLE && strstr(frame->name, "softirq")) {
			of_node[i].series = SERIES_WEIGHT;
		}
	}
	for (size_t i = 0; i < tree->stacks.count; i++) {
		*vector_push(&otlp->stacks) = of_node[tree->stacks.items[i].node];
		otlp->stacks.items[i].index = i;
	}
}

/* A count that belongs to no thread becomes a stack of one frame, "[@name]". */
static void add_count(struct otlp *otlp, enum otlp_series series, const char *name, u64 count)
{
	struct frame_table *frames = &otlp->profile->frames;
	struct tree *tree = &otlp->profile->tree;
	u32 node;

	if (!count)
		return;
	node = tree_child(tree, 0, frames_add_marker(frames, FRAME_GROUP, "losses"));
	node = tree_child(tree, node, frames_add_marker(frames, FRAME_CUT, name));
	*vector_push(&otlp->stacks) = (struct otlp_stack){ "", series, tree->stacks.count };
	tree_add(tree, node, &(struct tally){ .weight = count });
}

static void add_losses(struct otlp *otlp)
{
	const struct losses *losses = &otlp->profile->stream.summary.losses;

	for (size_t i = 0; i < ARRAY_SIZE(losses->lost); i++) {
		AUTO_FREE char *name = xasprintf("lost: %s", loss_name(i));

		add_count(otlp, SERIES_LOST, name, losses->lost[i]);
	}
	add_count(otlp, SERIES_THROTTLED, "throttled by the kernel", losses->throttled);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct otlp_stack *a = left, *b = right;

	return strcmp(a->cgroup, b->cgroup)		     ?:
		       compare_numbers(a->series, b->series) ?:
							       compare_numbers(a->index, b->index);
}

/* So that a mapping has one range, whichever request it is in. */
static void take_all_locations(struct otlp *otlp)
{
	const struct tree *tree = &otlp->profile->tree;

	locations_init(&otlp->locations, otlp->profile);
	for (size_t node = 1; node < tree->nodes.count; node++) {
		if (tree->nodes.items[node].parent)
			locations_take(&otlp->locations, &(u32){ node });
	}
}

static u64 digest_stacks(const struct otlp *otlp)
{
	const struct frame_table *frames = &otlp->profile->frames;
	const struct tree *tree = &otlp->profile->tree;
	u64 digest = otlp->start;

	for (u32 i = 1; i < frames_limit(frames); i++)
		digest =
			hash_text(frames_get(frames, i)->name, digest) + frames_get(frames, i)->tid;
	for (size_t i = 0; i < otlp->stacks.count; i++) {
		const struct otlp_stack *listed = &otlp->stacks.items[i];
		const struct stack *stack = &tree->stacks.items[listed->index];

		digest = hash_text(listed->cgroup, digest ^ stack->node) + stack->tally.weight;
	}
	return digest;
}

int otlp_load(struct otlp *otlp, struct profile *profile, const struct selection *selection,
	      const struct otlp_options *options, bool with_losses)
{
	*otlp = (struct otlp){ .profile = profile, .options = options, .start = UINT64_MAX };
	if (profile_init(profile, selection, DETAIL_ADDRESS,
			 GROUP_COMM | GROUP_PID | GROUP_TID | GROUP_CGROUP))
		return -1;
	profile->stream.read = read_and_note;
	profile->stream.read_context = otlp;
	if (profile_load(profile))
		return -1;
	if (profile->stream.summary.span.last) {
		otlp->start = profile->stream.summary.span.first;
		otlp->end = profile->stream.summary.span.last + 1;
	}
	if (selection_folds(selection, true)) {
		call_sites_merge(&profile->tree, &profile->frames);
		recursion_fold(&profile->tree, &profile->frames, NULL, 0);
	}
	depth_limit_apply(&profile->tree, &profile->frames,
			  options->max_depth ?: DEPTH_LIMIT_OF_STORES);
	list_stacks(otlp);
	if (with_losses)
		add_losses(otlp);
	if (otlp->stacks.count)
		qsort(otlp->stacks.items, otlp->stacks.count, sizeof(struct otlp_stack),
		      compare_stacks);
	take_all_locations(otlp);
	otlp->digest = digest_stacks(otlp);
	return 0;
}
