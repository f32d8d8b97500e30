// SPDX-License-Identifier: GPL-2.0
#include "events/busy_processes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sort.h"
#include "base/system_file.h"

#define WATCH_US 20000
#define LEAST_BUSY_NS NSEC_PER_MSEC
#define MAX_BUSY_PROCESSES 16

struct watched_process {
	u64 cpu_ns; /* first, for sort_by_address() */
	pid_t pid;
};

/* 0 for one that is gone. */
static u64 cpu_time_of(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return timespec_ns(&time);
}

void find_busy_processes(id_list *pids)
{
	AUTO_GLOB glob_t folders = system_files_find("/proc/[0-9]*");
	AUTO_FREE struct watched_process *all = xcalloc(folders.gl_pathc, sizeof(*all));

	for (size_t i = 0; i < folders.gl_pathc; i++) {
		all[i].pid = (pid_t)strtol(folders.gl_pathv[i] + strlen("/proc/"), NULL, 10);
		all[i].cpu_ns = cpu_time_of(all[i].pid);
	}
	usleep(WATCH_US);
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		u64 now = all[i].pid == getpid() ? 0 : cpu_time_of(all[i].pid);

		all[i].cpu_ns = now - MIN(now, all[i].cpu_ns);
	}
	sort_by_address(all, folders.gl_pathc, sizeof(*all));
	for (size_t i = folders.gl_pathc; i-- && folders.gl_pathc - i <= MAX_BUSY_PROCESSES;) {
		if (all[i].cpu_ns >= LEAST_BUSY_NS)
			*vector_push(pids) = all[i].pid;
	}
}
