/* SPDX-License-Identifier: GPL-2.0 */
/* Looks at a profiled process, which may be in other namespaces, or gone. */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include <sys/types.h>

#include "base/types.h"

struct process_facts {
	int inner_pid; /* as it knows itself */
	uid_t uid;
	u64 start_ticks; /* since boot; with the pid, it tells processes apart */
};

/* The last number on the line of @text, which may be NULL, that begins with @key: "\nUid:". */
long process_field(const char *text, const char *key, long otherwise);
/* By the text of its status file. @is_process: with all its threads. */
bool process_has_exited(const char *status, bool is_process);
/* The number under which /proc, which may be an outer namespace's, lists @pid; or 0. */
int process_proc_number(int pid);
/* The @number of the next three is what process_proc_number() returns. */
bool process_read_facts(int number, struct process_facts *facts);
/* Its root directory, as a descriptor for safe_open(); or -1. */
int process_open_root(int number);
/* Whether its arguments or its environment contain @text. */
bool process_was_given(int number, const char *text);

/* No later than the moment of @start_ticks, in nanoseconds of @clock. */
s64 process_started_at(u64 start_ticks, clockid_t clock);

#endif
