// SPDX-License-Identifier: GPL-2.0
#include "symbols/jit/map_finder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/message.h"
#include "base/safe_open.h"

/* Files are stamped by a clock that only moves at the tick. */
#define STAMP_SLACK_NS (20 * NSEC_PER_MSEC)

/* The process's /tmp; or -1 if that is ours, or out of reach. */
static int open_other_tmp(int number)
{
	AUTO_CLOSE int root = process_open_root(number);
	int tmp = root < 0 ? -1 : safe_open_directory(root, "/tmp");
	struct stat theirs, ours;

	if (tmp < 0 || fstat(tmp, &theirs) || stat("/tmp", &ours) || !is_same_file(&theirs, &ours))
		return tmp;
	close(tmp);
	return -1;
}

void map_finder_init(struct map_finder *finder, int pid, u64 otherwise_started, u64 sampled_at)
{
	int number = process_proc_number(pid);

	*finder = (struct map_finder){ .pid = pid, .not_before = otherwise_started, .tmp = -1 };
	finder->was_seen =
		process_read_facts(number, &finder->facts) &&
		process_started_at(finder->facts.start_ticks, CLOCK_MONOTONIC) <= (s64)sampled_at;
	if (!finder->was_seen)
		return;
	finder->not_before = process_started_at(finder->facts.start_ticks, CLOCK_REALTIME);
	finder->tmp = open_other_tmp(number);
}

/* Returns why the file is not this process's, or NULL. @uid is what it runs as now. */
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

/* Passes on @fd, which safe_open() has just returned for @path, unless there is an objection. */
static int checked(struct map_finder *finder, int fd, const char *path, uid_t uid)
{
	const char *reason;

	if (fd < 0 && errno == ENOENT)
		return -1;
	reason = objection(finder, fd, uid);
	if (!reason)
		return fd;
	if (!finder->has_warned)
		warning("ignoring %s of process %d: %s", path, finder->pid, reason);
	finder->has_warned = true;
	if (fd >= 0)
		close(fd);
	return -1;
}

static int open_map(struct map_finder *finder, int tmp, int pid, uid_t uid)
{
	int fd;

	snprintf(finder->name, sizeof(finder->name), "/tmp/perf-%d.map", pid);
	fd = tmp < 0 ? safe_open(AT_FDCWD, finder->name, false) :
		       safe_open(tmp, finder->name + strlen("/tmp/"), false);
	return checked(finder, fd, finder->name, uid);
}

/* Once the pid is another process's, so are the files that are named for it. */
static bool has_lost_pid(const struct map_finder *finder, struct process_facts *now)
{
	*now = finder->facts;
	return process_read_facts(process_proc_number(finder->pid), now) &&
	       (!finder->was_seen || now->start_ticks != finder->facts.start_ticks);
}

int map_finder_open(struct map_finder *finder)
{
	struct process_facts now;
	int fd = -1;

	if (has_lost_pid(finder, &now))
		return -1;
	if (finder->was_seen && (finder->tmp >= 0 || finder->facts.inner_pid != finder->pid))
		fd = open_map(finder, finder->tmp, finder->facts.inner_pid, now.uid);
	return fd >= 0 ? fd : open_map(finder, -1, finder->pid, now.uid);
}

/* A name with another pid is from another namespace, where the path means another file. */
int map_finder_open_jitdump(struct map_finder *finder, const char *path)
{
	struct process_facts now;
	char name[32];

	snprintf(name, sizeof(name), "jit-%d.dump", finder->pid);
	if (strcmp(basename(path), name) != 0 || has_lost_pid(finder, &now))
		return -1;
	return checked(finder, safe_open(AT_FDCWD, path, false), path, now.uid);
}
