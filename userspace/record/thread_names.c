// SPDX-License-Identifier: GPL-2.0
#include "record/thread_names.h"

#include <string.h>

#define LONGEST_COMM 15

static bool is_name_of(const struct program_function *found, const struct thread *thread)
{
	return found->role == ROLE_THREAD || (found->role == ROLE_DOUBTFUL_THREAD &&
					      !strncmp(found->name, thread->comm, LONGEST_COMM));
}

void thread_names_apply(struct thread_names *names, struct thread *thread,
			const struct program_function *found)
{
	const char *name = found && is_name_of(found, thread) ? found->name : NULL;
	struct named_thread *known;

	if (!name && !names->by_tid)
		return;
	names->by_tid = names->by_tid ?: xcalloc(REMEMBERED_THREADS, sizeof(*names->by_tid));
	known = &names->by_tid[thread->tid % REMEMBERED_THREADS];
	if (name) {
		if (!known->name || strcmp(known->name, name) != 0) {
			free(known->name);
			known->name = xstrdup(name);
		}
		known->pid = thread->pid;
		known->tid = thread->tid;
		memcpy(known->comm, thread->comm, sizeof(known->comm));
	}
	if (known->pid == thread->pid && known->tid == thread->tid &&
	    !strcmp(known->comm, thread->comm))
		thread->name = known->name;
}
