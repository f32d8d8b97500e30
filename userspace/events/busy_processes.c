// SPDX-License-Identifier: GPL-2.0
#include "events/busy_processes.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/system_file.h"

#define WATCH_US 20000
#define LEAST_BUSY_NS NSEC_PER_MSEC
#define MAX_BUSY_PROCESSES 16

struct watched_process {
	pid_t pid;
	s64 cpu_ns;
};

/* 0 for one that is gone. */
static s64 cpu_time_of(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return (s64)timespec_ns(&time);
}

static int busiest_first(const void *a, const void *b)
{
	const struct watched_process *x = a, *y = b;

	return (x->cpu_ns < y->cpu_ns) - (x->cpu_ns > y->cpu_ns);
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
	for (size_t i = 0; i < folders.gl_pathc; i++)
		all[i].cpu_ns =
			all[i].pid == getpid() ? 0 : cpu_time_of(all[i].pid) - all[i].cpu_ns;
	qsort(all, folders.gl_pathc, sizeof(*all), busiest_first);
	for (size_t i = 0; i < MIN(folders.gl_pathc, MAX_BUSY_PROCESSES); i++) {
		if (all[i].cpu_ns >= (s64)LEAST_BUSY_NS)
			*vector_push(pids) = all[i].pid;
	}
}
