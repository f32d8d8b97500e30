/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a runtime has for its threads. A sample may lack one that an earlier had. */
#ifndef RECORD_THREAD_NAMES_H
#define RECORD_THREAD_NAMES_H

#include "recording/model.h"
#include "runtime/function.h"

#define REMEMBERED_THREADS 16384

/* All zeros is an empty set. */
struct thread_names {
	struct named_thread {
		u32 pid;
		u32 tid;
		char comm[17];
		char *name;
	} * by_tid; /* REMEMBERED_THREADS of them, once there is a name */
};

/*
 * Sets the name of @thread, until the next call. @found is what its sample has in the second chain
 * of a recipe that names code, or NULL.
 */
void thread_names_apply(struct thread_names *names, struct thread *thread,
			const struct program_function *found);

#endif
