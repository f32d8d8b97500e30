// SPDX-License-Identifier: GPL-2.0
/* cases NAME...: raises SIGWINCH for the tracer, and then runs those kinds of frame. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile int sink = 40;
static char other_stack[1 << 16];

static FRAME void leaf(void)
{
	sink++;
}

/* Uses every register that a callee has to save. */
static FRAME void crowded(void)
{
	int a = sink, b = sink, c = sink, d = sink, e = sink, f = sink;

	leaf();
	sink = a * sink + b * sink + c * sink + d * sink + e * sink + f * sink;
	sink = 40;
}

static FRAME void variable_frame(void (*callee)(void))
{
	char *bytes = alloca(sink);

	KEEP(bytes);
	callee();
	KEEP(bytes);
}

static FRAME void prologues(void)
{
	variable_frame(crowded);
	crowded();
}

static FRAME void lazy_binding(void)
{
	sink = getppid();
	sink = getppid();
}

static FRAME void vdso(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
}

static void inner_handler(int signal)
{
	prologues();
	KEEP(signal);
}

static void outer_handler(int signal, siginfo_t *info, void *context)
{
	raise(SIGUSR2);
	KEEP(signal);
	KEEP(info);
	KEEP(context);
}

static FRAME void nest_signals(int flags)
{
	struct sigaction outer = { .sa_sigaction = outer_handler, .sa_flags = SA_SIGINFO | flags };

	sigaction(SIGUSR1, &outer, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = inner_handler }, NULL);
	raise(SIGUSR1);
}

static FRAME void signals(void)
{
	char stack_above[sizeof(other_stack)];

	nest_signals(0);
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	nest_signals(SA_ONSTACK);
	sigaltstack(&(stack_t){ .ss_sp = stack_above, .ss_size = sizeof(stack_above) }, NULL);
	nest_signals(SA_ONSTACK);
}

static FRAME void realigned_frame(void)
{
	_Alignas(64) char aligned[64];
	char *bytes = alloca(sink);

	KEEP(aligned);
	KEEP(bytes);
	crowded();
	KEEP(aligned);
}

static FRAME void realigned(void)
{
	variable_frame(realigned_frame);
}

static FRAME void large_frame(void)
{
	char bytes[3 << 20];

	KEEP(bytes);
	crowded();
	KEEP(bytes);
}

static FRAME __attribute__((noreturn)) void last_words(void)
{
	leaf();
	exit(0);
}

static FRAME void never_returns(void)
{
	KEEP(0);
	last_words();
}

static void *thread_main(void *argument)
{
	prologues();
	return argument;
}

static FRAME void threads(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL))
		abort();
}

static FRAME void coroutine_body(void)
{
	raise(SIGWINCH);
	KEEP(0);
}

static FRAME void coroutine(void)
{
	static ucontext_t outside, inside;

	getcontext(&inside);
	inside.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	inside.uc_link = &outside;
	makecontext(&inside, coroutine_body, 0);
	swapcontext(&outside, &inside);
}

static FRAME __attribute__((noreturn)) void never_leaves(void)
{
	raise(SIGWINCH);
	_exit(0);
}

static FRAME void may_leave(void)
{
	int kept = sink;

	raise(SIGWINCH);
	if (kept)
		_exit(0);
	KEEP(0);
}

/* Begins a stack as Ruby does a fiber's. */
static void enter_after_null(void (*function)(void))
{
#ifdef __x86_64__
	__asm__ volatile("mov %0, %%rsp; push $0; jmp *%1"
			 :
			 : "r"((unsigned long)(other_stack + sizeof(other_stack)) & -16UL),
			   "r"(function));
#endif
	KEEP(function);
}

static FRAME void null_root(void)
{
	enter_after_null(never_leaves);
}

static FRAME void null_caller(void)
{
	enter_after_null(may_leave);
}

static FRAME void borrowed_stack(void)
{
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	sigprocmask(SIG_BLOCK, &child, NULL);
	if (!vfork()) /* NOLINT */
		_exit(0);
	wait(NULL);
}

/* A walk that took the buffer for the stack pointer would find return addresses behind it. */
static FRAME void long_jump(void)
{
	struct {
		char gap[256];
		jmp_buf target;
		void *volatile decoys[64];
	} frame;

	for (int i = 0; i < 64; i++)
		frame.decoys[i] = (char *)prologues + 1;
	if (!setjmp(frame.target))
		longjmp(frame.target, 1);
}

/* From assembly.S, in the builds that have it. */
__attribute__((weak)) void hand_written(void (*callee)(void));

static FRAME void assembly(void)
{
	hand_written(prologues);
	KEEP(0);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "prologues", prologues },
		{ "lazy_binding", lazy_binding },
		{ "vdso", vdso },
		{ "signals", signals },
		{ "realigned", realigned },
		{ "large_frame", large_frame },
		{ "never_returns", never_returns },
		{ "threads", threads },
		{ "coroutine", coroutine },
		{ "long_jump", long_jump },
		{ "null_root", null_root },
		{ "null_caller", null_caller },
		{ "vfork", borrowed_stack },
		{ "assembly", assembly },
	};
	int found = 0;

	raise(SIGWINCH);
	for (int i = 1; i < argc; i++) {
		for (size_t j = 0; j < sizeof(cases) / sizeof(cases[0]); j++) {
			if (!strcmp(argv[i], cases[j].name)) {
				cases[j].run();
				found++;
			}
		}
	}
	return found != argc - 1;
}
