// SPDX-License-Identifier: GPL-2.0
#include "events/cgroups.h"

#include <fcntl.h>
#include <fts.h>
#include <linux/magic.h>
#include <linux/stackwell.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/cgroup_path.h"
#include "base/message.h"
#include "base/text.h"

/* To be freed; NULL if no file system of that @type is mounted. */
static char *find_mount(const char *type)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char *folder = NULL;

	while (mounts && !folder && (mount = getmntent(mounts))) {
		if (!strcmp(mount->mnt_type, type))
			folder = xstrdup(mount->mnt_dir);
	}
	if (mounts)
		endmntent(mounts);
	return folder;
}

static bool is_folder_of(const char *path, long magic)
{
	AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct statfs status;

	return fd >= 0 && !fstatfs(fd, &status) && status.f_type == magic;
}

/* One that is in the list twice would be counted twice. */
static bool add_if_cgroup(cgroup_list *found, const char *path)
{
	char *folder = is_folder_of(path, CGROUP2_SUPER_MAGIC) ? realpath(path, NULL) : NULL;
	size_t kept = 0;

	for (size_t i = 0; folder && i < found->count; i++) {
		if (cgroup_path_is_under(folder, found->items[i])) {
			free(folder);
			return true;
		}
	}
	if (!folder)
		return false;
	for (size_t i = 0; i < found->count; i++) {
		if (cgroup_path_is_under(found->items[i], folder))
			free(found->items[i]);
		else
			found->items[kept++] = found->items[i];
	}
	found->count = kept;
	*vector_push(found) = folder;
	return true;
}

static bool add_by_path(cgroup_list *found, const char *root, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", root, name);

	return add_if_cgroup(found, path) || add_if_cgroup(found, name);
}

static bool add_by_bare_name(cgroup_list *found, char *root, const char *name)
{
	FTS *tree = check_allocation(
		fts_open((char *[]){ root, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL));
	bool has_any = false;

	for (FTSENT *entry; (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_D && entry->fts_level &&
		    cgroup_folder_is_called(entry->fts_name, entry->fts_namelen, name))
			has_any |= add_if_cgroup(found, entry->fts_path);
	}
	fts_close(tree);
	return has_any;
}

/* On a machine with v1, a mount on /sys/fs/cgroup would hide the controllers. */
static int refuse_without_v2(void)
{
	AUTO_FREE char *v1 = find_mount("cgroup");

	if (v1)
		return fail(
			"this machine has only cgroup v1, and -G needs v2; use -p with the pids in a cgroup's cgroup.procs, or boot with systemd.unified_cgroup_hierarchy=1");
	return fail(
		"-G needs cgroup v2, which is not mounted; run `sudo mount -t cgroup2 none /sys/fs/cgroup`");
}

static int refuse_name(const char *root, const char *name)
{
	AUTO_FREE char *beside = xasprintf("%s/../%s", root, name);

	if (!*name)
		return fail("-G takes a cgroup's name; the root's is /");
	if (is_folder_of(name, CGROUP_SUPER_MAGIC) || is_folder_of(beside, CGROUP_SUPER_MAGIC))
		return fail(
			"'%s' is a cgroup v1, and -G needs one of v2, which is at %s; or use -p with the pids in its cgroup.procs",
			name, root);
	return fail(
		"no cgroup '%s' under %s, and no running unit of that name; /proc/PID/cgroup names a process's",
		name, root);
}

int cgroups_find(const char *names, cgroup_list *found)
{
	AUTO_FREE char *root = find_mount("cgroup2"), *copy = xstrdup(names);

	if (!root)
		return refuse_without_v2();
	/* A cgroup's own name may have commas. */
	if (strchr(names, ',') && add_by_path(found, root, names))
		return 0;
	for (char *rest = copy; rest;) {
		const char *name = strsep(&rest, ",");

		if (!*name ||
		    (!add_by_path(found, root, name) && !add_by_bare_name(found, root, name)))
			return refuse_name(root, name);
	}
	if (found->count > STACKWELL_MAX_CGROUP_TARGETS)
		return fail("-G names %zu cgroups, and %d is the limit; name one that holds them",
			    found->count, STACKWELL_MAX_CGROUP_TARGETS);
	return 0;
}

int cgroup_open(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? fail("cannot open the cgroup %s: %m", folder) : fd;
}

int cgroups_explain_missing_controller(const char *names)
{
	AUTO_FREE char *v1 = find_mount("cgroup");

	if (v1)
		return fail(
			"the kernel cannot count by the cgroup '%s', since cgroup v1 has the perf_event controller; use -p, or `stackwell record -G`",
			names);
	return fail(
		"the cgroup '%s' has no perf_event controller; if no controller was ever enabled, write +pids to the root's cgroup.subtree_control",
		names);
}
