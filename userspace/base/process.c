// SPDX-License-Identifier: GPL-2.0
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/system_file.h"

#define START_TIME_FIELD 22

long process_field(const char *text, const char *key, long otherwise)
{
	const char *line = text ? strstr(text, key) : NULL;
	const char *tab = line ? memrchr(line, '\t', strchrnul(line + 1, '\n') - line) : NULL;

	return tab ? strtol(tab, NULL, 10) : otherwise;
}

bool process_has_exited(const char *status, bool is_process)
{
	/* A process outlives its first thread, which stays as a zombie meanwhile. */
	return (strstr(status, "\nState:\tZ") || strstr(status, "\nState:\tX")) &&
	       (!is_process || process_field(status, "\nThreads:", 0) <= 1);
}

int process_proc_number(int pid)
{
	AUTO_CLOSE int fd = (int)syscall(SYS_pidfd_open, pid, 0);
	AUTO_FREE char *description = NULL;
	long number;

	if (fd < 0)
		return pid > 0 && errno != ESRCH ? pid : 0;
	description = system_file_read("/proc/self/fdinfo/%d", fd);
	number = process_field(description, "\nPid:", 0);
	return (int)MAX(number, 0);
}

static bool read_start_ticks(int number, u64 *ticks)
{
	AUTO_FREE char *text = system_file_read("/proc/%d/stat", number);
	/* The second field is the name, which may hold anything. */
	const char *at = text ? strrchr(text, ')') : NULL;

	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (at)
		*ticks = strtoull(at, NULL, 10);
	return at;
}

bool process_read_facts(int number, struct process_facts *facts)
{
	AUTO_FREE char *status = NULL;

	if (!number || !read_start_ticks(number, &facts->start_ticks))
		return false;
	status = system_file_read("/proc/%d/status", number);
	if (!status)
		return false;
	facts->inner_pid = (int)process_field(status, "\nNStgid:", number);
	facts->uid = process_field(status, "\nUid:", 0);
	return true;
}

int process_open_root(int number)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", number);
	return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static bool has_word_with(int number, const char *list, const char *text)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/%s", number, list);
	AUTO_FREE char *word = NULL;
	FILE *file = fopen(path, "re");
	bool found = false;
	size_t room = 0;

	while (file && !found && getdelim(&word, &room, '\0', file) > 0)
		found = strstr(word, text);
	if (file)
		fclose(file);
	return found;
}

bool process_was_given(int number, const char *text)
{
	return has_word_with(number, "cmdline", text) || has_word_with(number, "environ", text);
}

s64 process_started_at(u64 start_ticks, clockid_t clock)
{
	u64 now = clock_ns(clock);

	return (s64)(now - clock_ns(CLOCK_BOOTTIME) +
		     start_ticks * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)));
}
