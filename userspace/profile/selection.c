// SPDX-License-Identifier: GPL-2.0
#include "profile/selection.h"

#include <string.h>

static const char *const show_names[] = {
	[SHOW_CPU] = "cpu",
	[SHOW_OFF_CPU] = "off-cpu",
	[SHOW_WALL] = "wall",
	[SHOW_LOCK] = "lock",
};

const char *show_name(enum show show)
{
	return show_names[show];
}

static void free_patterns(struct pattern_list *patterns)
{
	for (size_t i = 0; i < patterns->list.count; i++) {
		regfree(patterns->list.items[i]);
		free(patterns->list.items[i]);
	}
	vector_free(&patterns->list);
}

void selection_free(struct selection *selection)
{
	for (size_t i = 0; i < selection->comms.count; i++)
		free(selection->comms.items[i]);
	vector_free(&selection->comms);
	vector_free(&selection->inputs);
	vector_free(&selection->pids.ranges);
	vector_free(&selection->tids.ranges);
	vector_free(&selection->cpus.ranges);
	vector_free(&selection->times);
	free_patterns(&selection->focus);
	free_patterns(&selection->ignore);
}

bool id_ranges_allow(const struct id_ranges *ids, u32 id)
{
	for (size_t i = 0; i < ids->ranges.count; i++) {
		if (id >= ids->ranges.items[i].first && id <= ids->ranges.items[i].last)
			return true;
	}
	return !ids->ranges.count;
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread)
{
	if (!id_ranges_allow(&selection->pids, thread->pid) ||
	    !id_ranges_allow(&selection->tids, thread->tid))
		return false;
	for (size_t i = 0; i < selection->comms.count; i++) {
		const char *comm = selection->comms.items[i];
		size_t length = strlen(thread->comm);

		/* The kernel keeps 15 bytes of a name; people give all of it. */
		if (!strncmp(comm, thread->comm, length < 15 ? length + 1 : length))
			return true;
	}
	return !selection->comms.count;
}

bool pattern_list_matches(const struct pattern_list *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->list.count; i++) {
		if (!regexec(patterns->list.items[i], name, 0, NULL, 0))
			return true;
	}
	return false;
}
