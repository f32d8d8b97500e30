// SPDX-License-Identifier: GPL-2.0
/*
 * instants COUNT COMMAND...
 *
 * Stops a program's running threads at random instants, as a sampler would, and prints the
 * unwinder's chain each time. It ends with the program, or after COUNT chains.
 */
#include "reader/unwind/tracee.h"

#define MAX_PAUSE_MICROSECONDS 600

static struct tracee tracee;
static VECTOR(pid_t) threads;

static bool is_running(pid_t tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/stat", tracee.pid, tid);
	FILE *file = fopen(path, "r");
	char state = 0;

	if (!file)
		return false;
	if (fscanf(file, "%*d (%*[^)]) %c", &state) != 1)
		state = 0;
	fclose(file);
	return state == 'R';
}

/* A new thread's first SIGSTOP is no sample. */
static bool has_begun(pid_t tid)
{
	for (size_t i = 0; i < threads.count; i++) {
		if (threads.items[i] == tid)
			return true;
	}
	*vector_push(&threads) = tid;
	return false;
}

/* Returns false if the thread was killed meanwhile. */
static bool print_chain(void)
{
	struct user_regs_struct registers;
	struct offline_chain chain;

	if (ptrace(PTRACE_GETREGS, tracee.stopped, NULL, &registers))
		return false;
	tracee_read_mappings(&tracee);
	chain = tracee_walk(&tracee, &registers);
	if (ptrace(PTRACE_GETREGS, tracee.stopped, NULL, &registers))
		return false;
	tracee_print_chain(&tracee, &chain);
	return true;
}

/* SIGSTOP cannot be blocked, so signal handlers are sampled too. */
static void stop_a_thread(void)
{
	pid_t tid;

	usleep(random() % MAX_PAUSE_MICROSECONDS);
	tid = threads.items[random() % threads.count];
	if (is_running(tid))
		tgkill(tracee.pid, tid, SIGSTOP);
}

int main(int argc, char **argv)
{
	long left;
	int status;

	if (argc < 3)
		errx(2, "usage: instants COUNT COMMAND...");
	left = strtol(argv[1], NULL, 0);
	tracee_start(&tracee, argv + 2);
	has_begun(tracee.pid);
	ptrace(PTRACE_CONT, tracee.pid, NULL, NULL);
	while (left > 0 && (tracee.stopped = waitpid(-1, &status, __WALL | WNOHANG)) >= 0) {
		long signal = WSTOPSIG(status);

		if (!tracee.stopped) {
			stop_a_thread();
		} else if (WIFSTOPPED(status)) {
			if (signal == SIGSTOP && has_begun(tracee.stopped))
				left -= print_chain();
			ptrace(PTRACE_CONT, tracee.stopped, NULL,
			       signal == SIGSTOP || signal == SIGTRAP ? 0 : signal);
		} else if (tracee.stopped == tracee.pid) {
			return status ? 1 : 0;
		}
	}
	return 0;
}
