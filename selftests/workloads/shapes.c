// SPDX-License-Identifier: GPL-2.0
/* shapes MILLISECONDS: spends that much CPU time under each of several kinds of frame. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noipa))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static long milliseconds;
static volatile sig_atomic_t handled;
static char other_stack[1 << 17];

static long thread_milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static FRAME void spin(void)
{
	for (int i = 0; i < 100000; i++)
		KEEP(i);
}

static FRAME void read_clock(void)
{
	struct timespec now;

	for (int i = 0; i < 1000; i++)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

static FRAME void repeat(void (*work)(void))
{
	long end = thread_milliseconds() + milliseconds;

	while (thread_milliseconds() < end)
		work();
}

static FRAME void variable_frame(void)
{
	char *bytes = alloca(milliseconds);

	KEEP(bytes);
	repeat(spin);
	KEEP(bytes);
}

static FRAME void large_frame(void)
{
	char bytes[3 << 20];

	KEEP(bytes);
	variable_frame();
	KEEP(bytes);
}

static FRAME void inner_handler(int signal)
{
	repeat(spin);
	KEEP(signal);
}

static FRAME void outer_handler(int signal, siginfo_t *info, void *context)
{
	raise(SIGUSR1);
	KEEP(signal);
	KEEP(info);
	KEEP(context);
	handled = 1;
}

/* The signal finds its return address in the link register, where there is one. */
static FRAME void await_signal(void)
{
	while (!handled)
		;
}

static FRAME void signals(void)
{
	struct sigaction outer = { .sa_sigaction = outer_handler,
				   .sa_flags = SA_SIGINFO | SA_ONSTACK };

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGVTALRM, &outer, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = inner_handler }, NULL);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 100000 }, NULL);
	await_signal();
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

static FRAME void *thread_main(void *argument)
{
	repeat(spin);
	KEEP(argument);
	return NULL;
}

static FRAME void coroutine_main(void)
{
	repeat(spin);
	KEEP(0);
}

static FRAME void coroutine(void)
{
	static ucontext_t outside, inside;

	getcontext(&inside);
	inside.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	inside.uc_link = &outside;
	makecontext(&inside, coroutine_main, 0);
	swapcontext(&outside, &inside);
}

static FRAME void endless(void)
{
	for (;;)
		KEEP(0);
}

static FRAME void leave(int signal)
{
	_exit(signal != SIGVTALRM);
}

static FRAME void never_returns(void)
{
	signal(SIGVTALRM, leave);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 200000 }, NULL);
	endless();
	KEEP(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		return 2;
	milliseconds = atol(argv[1]);
	large_frame();
	repeat(read_clock);
	signals();
	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		return 1;
	coroutine();
	never_returns();
	return 1;
}
