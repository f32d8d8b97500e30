// SPDX-License-Identifier: GPL-2.0
#include "sample/cgroups.h"

#ifdef CONFIG_CGROUPS
/* With its slash. A cgroup keeps its ancestors alive, and none can be renamed. */
static u32 name_size(const struct cgroup *cgroup)
{
	return 1 + strnlen((__force const char *)cgroup->kn->name, STACKWELL_MAX_CGROUP_PATH);
}

/* Returns the length of the path. What does not fit is left off the end. */
static u32 write_path(char *to, struct cgroup *cgroup)
{
	u32 length = 0;

	cgroup = cgroup_ancestor(cgroup, min(cgroup->level, STACKWELL_MAX_CGROUP_PATH / 2));
	for (struct cgroup *each = cgroup; each->level; each = cgroup_parent(each))
		length += name_size(each);
	for (; length >= STACKWELL_MAX_CGROUP_PATH; cgroup = cgroup_parent(cgroup))
		length -= name_size(cgroup);
	to[0] = '/';
	for (u32 at = length; cgroup->level; cgroup = cgroup_parent(cgroup)) {
		u32 size = name_size(cgroup);

		at -= size;
		to[at] = '/';
		memcpy(to + at + 1, (__force const char *)cgroup->kn->name, size - 1);
	}
	return max(length, 1U);
}

bool sw_cgroup_send_path(struct told_cgroups *told, struct ring *ring, struct task_struct *task)
{
	struct stackwell_cgroup *record = sw_ring_next_record(ring);
	struct cgroup *cgroup = task_dfl_cgroup(task);
	char *path = (char *)(record + 1);
	u64 id = cgroup_id(cgroup);
	u32 length, size;

	if (sw_ring_room(ring) < sizeof(*record) + STACKWELL_MAX_CGROUP_PATH)
		return false;
	length = write_path(path, cgroup);
	size = ALIGN(length + 1, 8);
	memset(path + length, 0, size - length);
	size += sizeof(*record);
	*record =
		(struct stackwell_cgroup){ { size, STACKWELL_RECORD_CGROUP, sizeof(*record) }, id };
	told->ids[STACKWELL_CGROUP_PLACE(id)] = id;
	return sw_ring_commit(ring, size, false);
}
#else
bool sw_cgroup_send_path(struct told_cgroups *told, struct ring *ring, struct task_struct *task)
{
	return false;
}
#endif
