// SPDX-License-Identifier: GPL-2.0
#include "lib/subject.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/events.h"

static int channel_to_parent = -1;

void subject_fork(struct subject *subject, void (*body)(void *), void *argument)
{
	int ends[2];

	must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends));
	subject->pid = (pid_t)must(fork());
	if (!subject->pid) {
		must(prctl(PR_SET_PDEATHSIG, SIGKILL));
		close(ends[0]);
		channel_to_parent = ends[1];
		body(argument);
		_exit(0);
	}
	close(ends[1]);
	subject->channel = ends[0];
}

int64_t subject_await(const struct subject *subject)
{
	int64_t number;

	if (must(read(subject->channel, &number, sizeof(number))) != sizeof(number))
		fail("the child %d ended early", subject->pid);
	return number;
}

void subject_resume(const struct subject *subject)
{
	must(send(subject->channel, "", 1, MSG_NOSIGNAL));
}

int64_t subject_step(const struct subject *subject)
{
	subject_resume(subject);
	return subject_await(subject);
}

void subject_await_exec(const struct subject *subject)
{
	int64_t number;

	require(read(subject->channel, &number, sizeof(number)) == 0);
}

static int reap(struct subject *subject)
{
	int status;

	must(waitpid(subject->pid, &status, 0));
	close(subject->channel);
	return status;
}

void subject_join(struct subject *subject)
{
	int status = reap(subject);

	if (status)
		fail("the child %d ended with wait status %#x", subject->pid, status);
}

void subject_kill(struct subject *subject)
{
	int status;

	must(kill(subject->pid, SIGKILL));
	status = reap(subject);
	if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
		fail("the child %d had ended with wait status %#x", subject->pid, status);
}

void run_in_child(void (*body)(void *), void *argument)
{
	struct subject child;

	subject_fork(&child, body, argument);
	subject_join(&child);
}

void subject_report(int64_t number)
{
	must(write(channel_to_parent, &number, sizeof(number)));
}

void subject_pause(int64_t number)
{
	char go;

	subject_report(number);
	if (read(channel_to_parent, &go, 1) != 1)
		_exit(0);
}

void spin_for_ever(void *unused __attribute__((unused)))
{
	/* On mips, a walk without tables needs the code to have a way to return. */
	for (volatile bool goes_on = true; goes_on;)
		continue;
}

void read_zeros_for_ever(void *unused __attribute__((unused)))
{
	int zeros = (int)must(open("/dev/zero", O_RDONLY));
	void *buffer = allocate(MIB);

	for (;;)
		must(read(zeros, buffer, MIB));
}

void tick_on_demand(void *unused __attribute__((unused)))
{
	for (;;) {
		subject_pause(0);
		tick(TICKS);
	}
}
