// SPDX-License-Identifier: GPL-2.0
#include "profile/groups.h"

#include "profile/traits.h"

void group_add_full_name(struct buffer *text, const struct view_frame *group)
{
	if (group_thread_name(group) != group->name)
		text_printf(text, " (%s)", group_thread_name(group));
}

void group_add_label(struct buffer *text, const struct view_frame *group, unsigned int keys)
{
	const struct {
		unsigned int key;
		const char *name;
		u32 number;
	} parts[] = {
		{ GROUP_TIME, group->time, 0 },	  { GROUP_CGROUP, group->cgroup, 0 },
		{ GROUP_PID, "pid", group->pid }, { GROUP_TID, "tid", group->tid },
		{ GROUP_CPU, "CPU", group->cpu }, { GROUP_TRAITS, group->traits, 0 },
	};
	size_t start = text->count;

	if (keys & (GROUP_COMM | GROUP_THREAD) || !keys) {
		text_add(text, group->name);
		group_add_full_name(text, group);
	}
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (keys & parts[i].key)
			text_printf(text, "%s%s", text->count > start ? ", " : "", parts[i].name);
		if (keys & parts[i].key & (GROUP_PID | GROUP_TID | GROUP_CPU))
			text_printf(text, " %u", parts[i].number);
	}
}

/* The traits of @sample are in the scratch buffer. */
static u32 add_group(struct groups *groups, struct stream *stream, const struct sample *sample,
		     u64 interval, unsigned int by)
{
	struct frame_table *frames = stream->epoch.table;
	const struct thread *thread = stream_thread(stream, sample->thread);
	const char *comm = *thread->comm ? thread->comm : "[unnamed]";
	const char *name = by & GROUP_THREAD ? thread->name ?: comm : "all";
	bool has_full_name = thread->name && by & GROUP_COMM && by & (GROUP_THREAD | GROUP_TID);
	struct view_frame frame = {
		.kind = FRAME_GROUP,
		.name = frames_string(frames, by & GROUP_COMM ? comm : name),
		.symbol = has_full_name ? frames_string(frames, thread->name) : NULL,
		.pid = by & GROUP_PID ? thread->pid : 0,
		.tid = by & GROUP_TID ? thread->tid : 0,
		.cpu = by & GROUP_CPU ? sample->cpu : 0,
	};
	AUTO_FREE struct buffer label = { 0 };

	if (by & GROUP_TRAITS)
		frame.traits = frames_string(frames, text_string(&groups->scratch));
	if (by & GROUP_CGROUP)
		frame.cgroup = frames_string(frames, thread->cgroup ?: UNKNOWN_CGROUP);
	if (by & GROUP_TIME) {
		frame.interval = interval;
		text_add_moment(&label, interval_start(&groups->intervals, interval),
				groups->intervals.step);
		frame.time = frames_string(frames, text_string(&label));
		label.count = 0;
	}
	if (groups->nr_levels) {
		group_add_label(&label, &frame, by);
		frame = (struct view_frame){ .kind = FRAME_GROUP,
					     .name = frames_string(frames, text_string(&label)) };
	}
	return frames_add(frames, &frame);
}

/* Numbers the pair in this epoch, and leaves the traits as the scratch buffer's first string. */
static u32 number_traits_and_time(struct groups *groups, struct stream *stream,
				  const struct sample *sample, u64 interval)
{
	groups->scratch.count = 0;
	traits_add(stream, sample, &groups->scratch);
	text_add_char(&groups->scratch, 0);
	put_varint(&groups->scratch, interval);
	return intern(&groups->traits, groups->scratch.items, groups->scratch.count);
}

u32 groups_place(struct groups *groups, struct stream *stream, struct tree *tree,
		 const struct sample *sample, u64 interval)
{
	u64 traits = groups->keys & (GROUP_TRAITS | GROUP_TIME) ?
			     number_traits_and_time(groups, stream, sample, interval) :
			     0;
	u32 *node = map_slot(&groups->nodes, traits << 32 | sample->thread,
			     groups->keys & GROUP_CPU ? sample->cpu : 0);

	if (*node)
		return *node;
	if (!groups->nr_levels)
		*node = tree_child(tree, 0,
				   add_group(groups, stream, sample, interval, groups->keys));
	for (size_t i = 0; i < groups->nr_levels; i++)
		*node = tree_child(tree, *node,
				   add_group(groups, stream, sample, interval, groups->levels[i]));
	return *node;
}

void groups_forget_nodes(struct groups *groups)
{
	map_free(&groups->nodes);
	intern_set_free(&groups->traits);
}
