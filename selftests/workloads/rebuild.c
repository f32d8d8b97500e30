// SPDX-License-Identifier: GPL-2.0
/*
 * rebuild PROGRAM RUNS: runs a program, waits for it, and opens it for writing, as a build does.
 * Prints how many of the opens failed with ETXTBSY.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void run(char *program)
{
	pid_t child;
	int status;

	errno = posix_spawn(&child, program, NULL, NULL, (char *[]){ program, NULL }, environ);
	if (errno || waitpid(child, &status, 0) < 0 || status)
		err(1, "running %s", program);
}

int main(int argc, char **argv)
{
	long busy = 0;

	if (argc != 3)
		errx(2, "usage: rebuild PROGRAM RUNS");
	for (long runs = atol(argv[2]); runs > 0; runs--) {
		int fd;

		run(argv[1]);
		fd = open(argv[1], O_WRONLY | O_CLOEXEC);
		if (fd >= 0)
			close(fd);
		else if (errno == ETXTBSY)
			busy++;
		else
			err(1, "%s", argv[1]);
	}
	printf("%ld\n", busy);
	return 0;
}
