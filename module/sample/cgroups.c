// SPDX-License-Identifier: GPL-2.0
#include "sample/cgroups.h"

#ifdef CONFIG_CGROUPS
/* Returns the length. A cgroup keeps its ancestors alive, and none can be renamed. */
static u32 write_path(char *to, struct cgroup *cgroup)
{
	u32 length = 0;

	for (int level = 1; level <= cgroup->level; level++) {
		const char *name = (__force const char *)cgroup_ancestor(cgroup, level)->kn->name;
		u32 size = strnlen(name, STACKWELL_MAX_CGROUP_PATH);

		if (length + 1 + size >= STACKWELL_MAX_CGROUP_PATH)
			break;
		to[length] = '/';
		memcpy(to + length + 1, name, size);
		length += 1 + size;
	}
	to[0] = '/';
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
