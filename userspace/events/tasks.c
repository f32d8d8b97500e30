// SPDX-License-Identifier: GPL-2.0
#include "events/tasks.h"

#include <string.h>

#include "base/message.h"
#include "base/process.h"
#include "base/system_file.h"
#include "base/text.h"

/* The kernel's PID_MAX_LIMIT. */
#define PID_LIMIT (1 << 22)
#define MAX_NAMED_CHILDREN 5

struct process {
	int pid;
	int parent;
	uid_t owner;
};

typedef VECTOR(struct process) process_list;

static int id_of(const char *folder)
{
	return (int)strtol(basename(folder), NULL, 10);
}

/* Leaves out the caller, and zombies. The owner is the effective user, as in perf and ps. */
static void list_processes(process_list *all)
{
	AUTO_GLOB glob_t folders = system_files_find("/proc/[0-9]*");

	for (size_t i = 0; i < folders.gl_pathc; i++) {
		AUTO_FREE char *status = system_file_read("%s/status", folders.gl_pathv[i]);
		const char *uids = status ? strstr(status, "\nUid:") : NULL;
		int pid = id_of(folders.gl_pathv[i]);
		char *effective;

		if (!uids || pid == getpid() || process_has_exited(status, true))
			continue;
		(void)strtoul(uids + strlen("\nUid:"), &effective, 10);
		*vector_push(all) = (struct process){ pid, (int)process_field(status, "\nPPid:", 0),
						      strtoul(effective, NULL, 10) };
	}
}

static void find(const struct target *target, bool by_descent, id_list *pids)
{
	AUTO_FREE bool *is_chosen = xcalloc(PID_LIMIT, sizeof(*is_chosen));
	AUTO_FREE process_list all = { 0 };
	size_t before;

	list_processes(&all);
	for (size_t i = 0; i < target->pids.count; i++)
		is_chosen[target->pids.items[i] % PID_LIMIT] = true;
	/* Ids come round again, so a child may be listed before its parent. */
	do {
		before = pids->count;
		for (const struct process *each = all.items; each < all.items + all.count; each++) {
			if (is_chosen[each->pid] ||
			    !(by_descent ? is_chosen[each->parent] : each->owner == target->uid))
				continue;
			is_chosen[each->pid] = true;
			*vector_push(pids) = each->pid;
		}
	} while (pids->count > before);
}

void tasks_find_processes(const struct target *target, id_list *pids)
{
	if (target->owner || target->with_descendants)
		find(target, target->with_descendants, pids);
}

void tasks_note_children(const struct target *target)
{
	AUTO_FREE struct buffer some = { 0 };
	AUTO_FREE id_list children = { 0 };
	size_t count;

	if (target->pids.count && !target->owner && !target->with_descendants &&
	    !target->no_inherit)
		find(target, true, &children);
	count = children.count;
	children.count = MIN(count, MAX_NAMED_CHILDREN);
	text_add_ids(&some, "", &children);
	if (count)
		note("-p leaves out %zu %s that already run%s (%s%s); --descendants adds %s", count,
		     count > 1 ? "descendants" : "child", count > 1 ? "" : "s", text_string(&some),
		     count > children.count ? ",..." : "", count > 1 ? "them" : "it");
}

void tasks_add_threads(int pid, id_list *tids)
{
	AUTO_GLOB glob_t folders = system_files_find("/proc/%d/task/[0-9]*", pid);

	for (size_t i = 0; i < folders.gl_pathc; i++)
		id_list_add(tids, id_of(folders.gl_pathv[i]));
}
