// SPDX-License-Identifier: GPL-2.0
#include "events/dynamic_events.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

#include "base/message.h"
#include "base/system_file.h"
#include "base/text.h"
#include "events/event_names.h"

#define GROUP_PREFIX "stackwell_"
#define EVENT_FORMAT "probe%llu_%zu"

static struct {
	const char *tracefs;
	int fd;
	u64 group;
	pid_t owner; /* or 0 until the group is chosen */
	VECTOR(const char *) titles;
} own = { .fd = -1 };

static int open_definitions(const char **problem)
{
	AUTO_FREE char *path = NULL;
	int fd;

	own.tracefs = tracefs_path(problem);
	if (!own.tracefs)
		return -1;
	path = xasprintf("%s/dynamic_events", own.tracefs);
	fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		*problem = "this kernel has neither CONFIG_KPROBE_EVENTS nor CONFIG_UPROBE_EVENTS";
	else if (fd < 0)
		*problem = "tracefs may not be written; that takes root, and no lockdown";
	return fd;
}

static bool lock_group(int fd, u64 group)
{
	struct flock byte = { .l_type = F_WRLCK, .l_start = (off_t)group, .l_len = 1 };

	return !fcntl(fd, F_OFD_SETLK, &byte);
}

/* The kernel refuses to remove one that is in use. */
static void remove_group(int fd, u64 group)
{
	AUTO_GLOB glob_t found =
		system_files_find("%s/events/" GROUP_PREFIX "%llu/*/id", own.tracefs, group);

	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FREE char *name = tracepoint_name(own.tracefs, found.gl_pathv[i]);

		*strchr(name, ':') = '/';
		dprintf(fd, "-:%s\n", name);
	}
}

void dynamic_events_sweep(void)
{
	const char *problem;
	AUTO_CLOSE int fd = open_definitions(&problem);
	AUTO_GLOB glob_t groups = { 0 };
	u64 group;

	if (fd >= 0)
		groups = system_files_find("%s/events/" GROUP_PREFIX "*", own.tracefs);
	for (size_t i = 0; i < groups.gl_pathc; i++) {
		if (is_number(basename(groups.gl_pathv[i]) + strlen(GROUP_PREFIX), &group) &&
		    lock_group(fd, group))
			remove_group(fd, group);
	}
}

/* The kernel skips a kprobe inside another's handler, and a kretprobe that has too many callers. */
static void warn_of_misses(void)
{
	AUTO_FREE char *profile = system_file_read("%s/kprobe_profile", own.tracefs);

	for (size_t i = 0; profile && i < own.titles.count; i++) {
		AUTO_FREE char *name = xasprintf(" " EVENT_FORMAT " ", own.group, i);
		char *line = strstr(profile, name);
		u64 missed;

		if (!line)
			continue;
		strtoull(line + strlen(name), &line, 10);
		missed = strtoull(line, NULL, 10);
		if (missed)
			warning("the kernel missed %llu hits of %s, in any process: they came inside another probe, or too many at once",
				missed, own.titles.items[i]);
	}
}

static void remove_own(void)
{
	if (getpid() != own.owner)
		return;
	warn_of_misses();
	remove_group(own.fd, own.group);
}

static int choose_group(const char *title)
{
	const char *problem;

	own.fd = open_definitions(&problem);
	if (own.fd < 0)
		return fail("cannot set %s: %s", title, problem);
	/* Runs in other pid namespaces may have the same pid. */
	for (own.group = getpid();; own.group++) {
		bool is_locked = lock_group(own.fd, own.group);

		if (!is_locked && errno != EAGAIN)
			return fail("cannot lock %s/dynamic_events: %m", own.tracefs);
		if (is_locked &&
		    !system_file_exists("%s/events/" GROUP_PREFIX "%llu", own.tracefs, own.group))
			break;
	}
	own.owner = getpid();
	atexit(remove_own);
	return 0;
}

char *dynamic_events_reserve(const char *title)
{
	if (!own.owner && choose_group(title))
		return NULL;
	*vector_push(&own.titles) = title;
	/* kprobe_profile leaves out the group, so the event has its number too. */
	return xasprintf(GROUP_PREFIX "%llu/" EVENT_FORMAT, own.group, own.group,
			 own.titles.count - 1);
}

int dynamic_events_define(const char *title, const char *line)
{
	AUTO_FREE char *log = NULL;
	const char *reason = NULL;
	int error;

	if (write(own.fd, line, strlen(line)) >= 0)
		return 0;
	error = errno;
	/* An entry is "[TIME] SOURCE: error: REASON", and then a line with the command. */
	log = system_file_read("%s/error_log", own.tracefs);
	for (char *entry = log; entry && (entry = strstr(entry, "error: "));) {
		char *text = strsep(&entry, "\n");

		if (entry && starts_with(entry, "  Command: ") &&
		    starts_with(entry + strlen("  Command: "), line))
			reason = text + strlen("error: ");
	}
	if (reason ? starts_with(reason, "Invalid probed address") :
		     error == ENOENT && *title == 'k')
		return fail(
			"cannot set %s: the kernel has no such function, has inlined it, or keeps probes out of it; see /proc/kallsyms",
			title);
	return fail("cannot set %s: the kernel says \"%s\"", title, reason ?: strerror(error));
}
