// SPDX-License-Identifier: GPL-2.0
#include "profile/selection.h"

#include <string.h>

#include "base/cgroup_path.h"
#include "base/text.h"

const char *const show_names[SHOW_LOCK + 1] = {
	[SHOW_CPU] = "cpu",
	[SHOW_OFF_CPU] = "off-cpu",
	[SHOW_WALL] = "wall",
	[SHOW_LOCK] = "lock",
};

bool id_ranges_allow(const id_ranges *ids, u32 id)
{
	for (size_t i = 0; i < ids->count; i++) {
		if (id >= ids->items[i].first && id <= ids->items[i].last)
			return true;
	}
	return !ids->count;
}

static bool is_called(const struct thread *thread, const char *name)
{
	size_t length = strlen(thread->comm);

	if (thread->name)
		return !strcmp(name, thread->name) || !strcmp(name, thread->comm);
	/* The kernel keeps 15 bytes of a name; people give all of it. */
	return !strncmp(name, thread->comm, length < 15 ? length + 1 : length);
}

static bool is_in_any(const struct thread *thread, const name_list *cgroups)
{
	for (size_t i = 0; thread->cgroup && i < cgroups->count; i++) {
		if (cgroup_path_is_under(thread->cgroup, cgroups->items[i]))
			return true;
	}
	return !cgroups->count;
}

bool selection_has_thread(const struct selection *selection, const struct thread *thread)
{
	if (!id_ranges_allow(&selection->pids, thread->pid) ||
	    !id_ranges_allow(&selection->tids, thread->tid) ||
	    !is_in_any(thread, &selection->cgroups))
		return false;
	if (selection->without_idle && thread_is_idle(thread))
		return false;
	for (size_t i = 0; i < selection->comms.count; i++) {
		if (is_called(thread, selection->comms.items[i]))
			return true;
	}
	return !selection->comms.count;
}

bool selection_has_row(const struct selection *selection, const char *dso, const char *function)
{
	bool has_dso = !selection->dsos.count, has_function = !selection->symbols.count;

	for (size_t i = 0; i < selection->dsos.count; i++)
		has_dso |= !strcmp(dso, basename(selection->dsos.items[i]));
	for (size_t i = 0; i < selection->symbols.count; i++)
		has_function |= function_is_called(function, selection->symbols.items[i]);
	return has_dso && has_function;
}

static bool matches_any(const regex_list *patterns, const char *name)
{
	for (size_t i = 0; i < patterns->count; i++) {
		if (!regexec(patterns->items[i], name, 0, NULL, 0))
			return true;
	}
	return false;
}

u8 selection_match(const struct selection *selection, const char *name)
{
	return (matches_any(&selection->focus, name) ? MATCHES_FOCUS : 0) |
	       (matches_any(&selection->ignore, name) ? MATCHES_IGNORE : 0);
}
