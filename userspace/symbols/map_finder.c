// SPDX-License-Identifier: GPL-2.0
#include "symbols/map_finder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "symbols/clock.h"
#include "symbols/safe_open.h"

/* Files are stamped by a clock that only moves at the tick. */
#define STAMP_SLACK_NS (20 * NSEC_PER_MSEC)

static int open_other_tmp(int number)
{
	int root = process_open_root(number);
	int tmp = root < 0 ? -1 : safe_open_directory(root, "/tmp");

	if (root >= 0)
		close(root);
	if (tmp < 0 || !is_same_directory(tmp, "/tmp"))
		return tmp;
	close(tmp);
	return -1;
}

void map_finder_init(struct map_finder *finder, int pid, u64 otherwise_started)
{
	int number = process_proc_number(pid);

	*finder = (struct map_finder){ .pid = pid, .not_before = otherwise_started, .tmp = -1 };
	finder->was_seen = process_read_facts(number, &finder->facts);
	if (!finder->was_seen)
		return;
	finder->not_before = process_start_realtime(finder->facts.start_ticks);
	finder->tmp = open_other_tmp(number);
}

void map_finder_deinit(struct map_finder *finder)
{
	if (finder->tmp >= 0)
		close(finder->tmp);
}

/* Returns why the file is not this process's map, or NULL. @uid is what it runs as now. */
static const char *objection(const struct map_finder *finder, int fd, uid_t uid)
{
	struct stat status;

	if (fd < 0 && errno == ELOOP)
		return "it is a symbolic link";
	if (fd < 0 && errno == EINVAL)
		return "it is not a regular file";
	if (fd < 0 || fstat(fd, &status))
		return strerror(errno);
	if (status.st_nlink > 1)
		return "it is a hard link";
	if (finder->was_seen && status.st_uid && status.st_uid != geteuid() &&
	    status.st_uid != finder->facts.uid && status.st_uid != uid)
		return "it belongs to another user";
	if (timespec_ns(&status.st_ctim) + STAMP_SLACK_NS < finder->not_before)
		return "it is older than the process";
	return NULL;
}

static int open_checked(struct map_finder *finder, int tmp, int pid, uid_t uid)
{
	const char *reason;
	int fd;

	snprintf(finder->name, sizeof(finder->name), "/tmp/perf-%d.map", pid);
	fd = tmp < 0 ? safe_open(AT_FDCWD, finder->name, false) :
		       safe_open(tmp, finder->name + strlen("/tmp/"), false);
	if (fd < 0 && errno == ENOENT)
		return -1;
	reason = objection(finder, fd, uid);
	if (!reason)
		return fd;
	if (!finder->has_warned)
		warning("ignoring %s of process %d: %s", finder->name, finder->pid, reason);
	finder->has_warned = true;
	if (fd >= 0)
		close(fd);
	return -1;
}

int map_finder_open(struct map_finder *finder)
{
	struct process_facts now = finder->facts;
	int fd = -1;

	/* Once the pid is another process's, so is the map. */
	if (process_read_facts(process_proc_number(finder->pid), &now) &&
	    (!finder->was_seen || now.start_ticks != finder->facts.start_ticks))
		return -1;
	if (finder->was_seen && (finder->tmp >= 0 || finder->facts.inner_pid != finder->pid))
		fd = open_checked(finder, finder->tmp, finder->facts.inner_pid, now.uid);
	return fd >= 0 ? fd : open_checked(finder, -1, finder->pid, now.uid);
}
