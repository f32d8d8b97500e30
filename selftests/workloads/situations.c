// SPDX-License-Identifier: GPL-2.0
/*
 * situations MILLISECONDS: spends that much CPU time in each place where unwinders go wrong.
 * Each is entered through a function named in_*, which is how its samples are found.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#define FRAME __attribute__((noinline, noipa))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define SWAPS 8

static clock_t span;
static unsigned char bytes[1 << 16];
static char other_stack[1 << 16];

static FRAME void burn(void)
{
	for (clock_t end = clock() + span; clock() < end;) {
		for (volatile int i = 0; i < 100000;)
			i++;
	}
}

static FRAME void inner_handler(int number)
{
	(void)number;
	burn();
	KEEP_FRAME();
}

static FRAME void outer_handler(int number)
{
	(void)number;
	raise(SIGUSR2);
	KEEP_FRAME();
}

static FRAME void in_signals(void)
{
	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = outer_handler }, NULL);
	sigaction(SIGUSR2,
		  &(struct sigaction){ .sa_handler = inner_handler, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGUSR1);
	sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, NULL);
}

static FRAME void in_vdso(void)
{
	struct timespec now;

	for (clock_t end = clock() + span; clock() < end;) {
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	}
}

static FRAME void in_mmap(void)
{
	for (clock_t end = clock() + span; clock() < end;)
		munmap(mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0),
		       1 << 20);
}

static FRAME void *in_thread(void *unused)
{
	burn();
	return unused;
}

static FRAME void in_coroutine(void)
{
	burn();
	KEEP_FRAME();
}

/* The test puts a return probe on this one. */
static FRAME void in_probed(void)
{
	burn();
	KEEP_FRAME();
}

static FRAME void in_large_frame(void)
{
	volatile char locals[1 << 20];

	locals[0] = 1;
	burn();
	locals[0]++;
}

static FRAME void in_zlib(void *library)
{
	unsigned long (*sum)(unsigned long, const void *, size_t) = dlsym(library, "crc32_z");

	for (clock_t end = clock() + span / SWAPS; clock() < end;)
		sum(0, bytes, sizeof(bytes));
}

static FRAME void in_lzma(void *library)
{
	unsigned int (*sum)(const void *, size_t, unsigned int) = dlsym(library, "lzma_crc32");

	for (clock_t end = clock() + span / SWAPS; clock() < end;)
		sum(bytes, sizeof(bytes), 0);
}

/* Each takes the other's addresses. */
static FRAME void swap_libraries(void)
{
	for (int i = 0; i < 2 * SWAPS; i++) {
		void *library = dlopen(i % 2 ? "liblzma.so.5" : "libz.so.1", RTLD_LAZY);

		if (!library)
			abort();
		(i % 2 ? in_lzma : in_zlib)(library);
		dlclose(library);
	}
}

#ifdef __x86_64__
static FRAME void under_trampoline(void)
{
	burn();
	KEEP_FRAME();
}

/* As CPython calls each function under -X perf: through generated code with no frame pointer. */
static FRAME void in_trampoline(void)
{
	static const char body[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* It packs them, so that one can lie across two pages. */
	void (*code)(long, long, long, void (*)(void)) = (void *)(pages + 4093);

	memcpy(code, body, sizeof(body));
	code(0, 0, 0, under_trampoline);
	KEEP_FRAME();
}
#endif

static FRAME void run_coroutine(void)
{
	ucontext_t here, there;

	getcontext(&there);
	there.uc_stack = (stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) };
	there.uc_link = &here;
	makecontext(&there, in_coroutine, 0);
	swapcontext(&here, &there);
}

static FRAME _Noreturn void in_no_return(void)
{
	burn();
	exit(0);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2) {
		fprintf(stderr, "usage: situations MILLISECONDS\n");
		return 2;
	}
	span = strtol(argv[1], NULL, 10) * (CLOCKS_PER_SEC / 1000);
	in_probed();
#ifdef __x86_64__
	in_trampoline();
#endif
	in_signals();
	in_vdso();
	in_mmap();
	in_large_frame();
	swap_libraries();
	run_coroutine();
	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		abort();
	in_no_return();
}
