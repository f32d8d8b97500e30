// SPDX-License-Identifier: GPL-2.0
#include "lib/cgroup.h"

#include <sys/stat.h>
#include <unistd.h>

const char *cgroup_path(const char *group)
{
	return text("/sys/fs/cgroup/%s", group);
}

void cgroup_create(const char *group)
{
	/* A test that failed may have left it. */
	if (error_of(mkdir(cgroup_path(group), 0755)) != EEXIST)
		must(access(cgroup_path(group), F_OK));
}

void cgroup_remove(const char *group)
{
	must(rmdir(cgroup_path(group)));
}

void cgroup_enter(const char *group, pid_t pid)
{
	must(write_file(text("%s/cgroup.procs", cgroup_path(group)), text("%d", pid)));
}

void cgroup_limit_memory(const char *group, u64 bytes)
{
	must(write_file(cgroup_path("cgroup.subtree_control"), "+memory"));
	must(write_file(text("%s/memory.max", cgroup_path(group)), text("%llu", bytes)));
}
