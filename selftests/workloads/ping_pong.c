// SPDX-License-Identifier: GPL-2.0
/*
 * ping_pong ROUNDS: two processes on one CPU wake each other through pipes. They are siblings, so
 * perf swaps their contexts at a switch. Each calls getppid() once a round.
 */
#include <err.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void start_player(int in, int out, long rounds)
{
	pid_t child = fork();
	char ball;

	if (child < 0)
		err(1, "fork");
	if (child)
		return;
	while (rounds--) {
		if (read(in, &ball, 1) != 1 || write(out, &ball, 1) != 1)
			err(1, "pipe");
		getppid();
	}
	_exit(0);
}

int main(int argc, char **argv)
{
	int there[2], back[2], status;
	cpu_set_t cpus;

	if (argc != 2)
		errx(2, "usage: ping_pong ROUNDS");
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		err(1, "sched_setaffinity");
	if (pipe(there) || pipe(back) || write(there[1], "", 1) != 1)
		err(1, "pipe");
	start_player(there[0], back[1], atol(argv[1]));
	start_player(back[0], there[1], atol(argv[1]));
	while (wait(&status) > 0) {
		if (status)
			return 1;
	}
	return 0;
}
