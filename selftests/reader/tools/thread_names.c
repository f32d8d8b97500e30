// SPDX-License-Identifier: GPL-2.0
/*
 * thread_names ROUNDS PID: stops each thread of a JVM in turn, while the others run on, and prints
 * "TID NAME" with the name that the recorder would take from that one sample.
 */
#include <dirent.h>

#include "reader/unwind/tracee_runtimes.h"
#include "record/thread_names.h"

static struct tracee tracee;

static const struct program_function *describe_thread(void)
{
	struct user_regs_struct registers = tracee_registers(&tracee);
	struct offline_stack stack = tracee_stack(&tracee, &registers);
	struct offline_runtime chain;

	offline_walk(tracee.walker, &stack);
	if (!offline_walk_runtime(tracee.walker, &stack, &chain) || !chain.nr_words)
		return NULL;
	runtimes_describe(&runtimes, chain.part.number, chain.descriptions, chain.descriptions_end);
	return runtimes_function(&runtimes, chain.words[1]);
}

static void print_name(pid_t tid)
{
	static struct thread_names names;
	static u32 nr_samples;
	/* As of another process each time, so that no earlier name stands in. */
	struct thread thread = { .pid = ++nr_samples, .tid = tid };
	FILE *comm;
	int status;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) ||
	    waitpid(tid, &status, __WALL) < 0 || !WIFSTOPPED(status))
		return;
	tracee.stopped = tid;
	comm = tracee_open(&tracee, "comm");
	if (fgets(thread.comm, sizeof(thread.comm), comm))
		thread.comm[strcspn(thread.comm, "\n")] = '\0';
	fclose(comm);
	thread_names_apply(&names, &thread, describe_thread());
	printf("%d %s\n", tid, thread.name ?: "");
	ptrace(PTRACE_DETACH, tid, NULL, status >> 16 ? 0L : (long)WSTOPSIG(status));
}

int main(int argc, char **argv)
{
	AUTO_FREE char *path = argc == 3 ? xasprintf("/proc/%s/task", argv[2]) : NULL;
	DIR *tasks = path ? opendir(path) : NULL;

	if (!tasks)
		errx(2, "usage: thread_names ROUNDS PID");
	tracee.pid = tracee.stopped = (pid_t)strtol(argv[2], NULL, 10);
	tracee.walker = offline_walker_create();
	tracee.recipe = tracee_recipe;
	tracee_read_mappings(&tracee);
	for (long rounds = strtol(argv[1], NULL, 10); rounds > 0; rounds--) {
		rewinddir(tasks);
		for (const struct dirent *task; (task = readdir(tasks));) {
			if (*task->d_name != '.')
				print_name((pid_t)strtol(task->d_name, NULL, 10));
		}
		usleep(10000);
	}
	closedir(tasks);
	return 0;
}
