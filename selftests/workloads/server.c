// SPDX-License-Identifier: GPL-2.0
/*
 * server [OPTION...]: the threads of a large service, each under a chain of known shape.
 *
 *   run_thread; descend (DEPTH times); ROLE; ...
 *
 * A thread has its role's name for as long as it is under that chain.
 *
 *   -c COUNT     threads that `compute`
 *   -m COUNT     threads that `allocate`: they map, touch and unmap, and contend for mmap_lock
 *   -b COUNT     threads that `block` for ever
 *   -j MAPPINGS  a thread that does `compile` a page of code each millisecond and calls it,
 *                beside this many other mappings, of which half are code
 *   -d DEPTH     20 by default
 *   -s SECONDS   ends after this long; by default it runs until it is killed
 *   -n PAGES     ends after this many pages of code, with a fixed amount of work in each
 *   -u PAGES     with -n, leaves the first so many untimed
 *
 * Prints "ready" once all threads are in their roles. At its end it prints the pages of code that
 * it made, and the nanoseconds since it was ready.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "load.h"

#define CODE_SLOTS 1024
#define LIVE_CODE_PAGES 64
#define SHORT_SPIN 2000
/* About a million instructions: a millisecond, on a clock that counts them. */
#define FIXED_SPIN 165000
#define STACK_BYTES_PER_LEVEL 512
#define LEAST_STACK_BYTES (256 << 10)

typedef void generated_code(void (*callee)(long), long argument);

extern const char __start_template[], __stop_template[]; /* NOLINT: the linker's names */

static long depth = 20, page_limit, untimed_pages;
static size_t page_bytes;
static pthread_barrier_t all_in_place;
static long long ready_at;
static atomic_long pages_made;

static _Noreturn void finish(void)
{
	dprintf(STDOUT_FILENO, "%ld %lld\n", (long)pages_made, now_ns() - ready_at);
	_exit(0);
}

static void take_role(const char *name)
{
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(&all_in_place);
}

static FRAME void compute(void)
{
	take_role(__func__);
	for (;;)
		spin(FIXED_SPIN);
}

static FRAME void allocate(void)
{
	take_role(__func__);
	for (;;)
		use_a_buffer();
}

static FRAME void block(void)
{
	take_role(__func__);
	for (;;)
		pause();
}

/* Only its copies run. They have a frame pointer and no call frame information, as a JIT's do. */
static __attribute__((used, section("template"), optimize("no-omit-frame-pointer"))) void
call_through(void (*callee)(long), long argument)
{
	callee(argument);
	KEEP_FRAME();
}

static void protect(char *page, int protection)
{
	if (mprotect(page, page_bytes, protection))
		err(1, "mprotect");
}

/* Pages of one protection would merge, so every other one is left as it is. */
static char *nth_separate_page(char *area, long number)
{
	return area + 2 * number * page_bytes;
}

static generated_code *emit(char *page)
{
	size_t size = (size_t)__stop_template - (size_t)__start_template;

	protect(page, PROT_READ | PROT_WRITE);
	memcpy(page, __start_template, size);
	__builtin___clear_cache(page, page + size);
	protect(page, PROT_READ | PROT_EXEC);
	return (generated_code *)page;
}

static FRAME void compile(void)
{
	char *area = map_anonymous(2 * page_bytes * CODE_SLOTS, PROT_NONE);

	take_role(__func__);
	for (long page = 0; !page_limit || page < page_limit; page++) {
		generated_code *code = emit(nth_separate_page(area, page % CODE_SLOTS));
		long oldest = (page + CODE_SLOTS - LIVE_CODE_PAGES) % CODE_SLOTS;

		do
			code(spin, page_limit ? FIXED_SPIN : SHORT_SPIN);
		while (!page_limit && now_ns() < ready_at + page * NSEC_PER_MSEC);
		protect(nth_separate_page(area, oldest), PROT_NONE);
		if (++pages_made == untimed_pages)
			ready_at = now_ns();
	}
	finish();
}

static void make_mappings(long count)
{
	char *area = map_anonymous((count + 1) * page_bytes, PROT_READ);

	for (long i = 0; i < count / 2; i++)
		protect(nth_separate_page(area, i), PROT_READ | PROT_EXEC);
}

static FRAME void *run_thread(void *role)
{
	descend(depth, role);
	return NULL;
}

static void start_threads(long count, void (*role)(void))
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, LEAST_STACK_BYTES + depth * STACK_BYTES_PER_LEVEL);
	while (count--)
		start_thread_with(&attributes, run_thread, role);
}

int main(int argc, char **argv)
{
	long computing = 0, allocating = 0, blocking = 0, compiling = 0;
	long long duration = 0;

	page_bytes = sysconf(_SC_PAGESIZE);
	for (int option; (option = getopt(argc, argv, "c:m:b:j:d:s:n:u:")) != -1;) {
		switch (option) {
		case 'c':
			computing = atol(optarg);
			break;
		case 'm':
			allocating = atol(optarg);
			break;
		case 'b':
			blocking = atol(optarg);
			break;
		case 'j':
			compiling = 1;
			make_mappings(atol(optarg));
			break;
		case 'd':
			depth = atol(optarg);
			break;
		case 's':
			duration = ns_from_seconds(optarg);
			break;
		case 'n':
			page_limit = atol(optarg);
			break;
		case 'u':
			untimed_pages = atol(optarg);
			break;
		default:
			return 2;
		}
	}
	pthread_barrier_init(&all_in_place, NULL,
			     computing + allocating + blocking + compiling + 1);
	start_threads(computing, compute);
	start_threads(allocating, allocate);
	start_threads(blocking, block);
	start_threads(compiling, compile);
	ready_at = now_ns();
	pthread_barrier_wait(&all_in_place);
	dprintf(STDOUT_FILENO, "ready\n");
	if (!duration)
		pause();
	nanosleep(&(struct timespec){ duration / NSEC_PER_SEC, duration % NSEC_PER_SEC }, NULL);
	finish();
}
