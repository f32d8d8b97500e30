// SPDX-License-Identifier: GPL-2.0
/*
 * Makes many short waits under DEPTH calls, and prints the nanoseconds that they took.
 *
 *   churn mmap COUNT DEPTH     four threads map, touch and unmap memory
 *   churn switch COUNT DEPTH   two threads wake each other through pipes
 *   churn lock COUNT DEPTH     waits for the mutex of stackwell_test.ko
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
#define MAX_THREADS 4
#define MAPPING_BYTES 16384

struct worker {
	pthread_t thread;
	void (*step)(const struct worker *worker);
	int in, out;
};

static long count, depth;

static KEEP void map_and_unmap(const struct worker *worker)
{
	char *memory = mmap(NULL, MAPPING_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	memory[0] = (char)worker->in;
	if (munmap(memory, MAPPING_BYTES))
		err(1, "munmap");
}

static KEEP void pass_token(const struct worker *worker)
{
	char token;

	if (read(worker->in, &token, 1) != 1 || write(worker->out, &token, 1) != 1)
		err(1, "pipe");
}

static KEEP void contend(const struct worker *worker)
{
	static const char request[] = "mutex 0";

	if (write(worker->out, request, strlen(request)) < 0)
		err(1, "stackwell_test");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP void descend(const struct worker *worker, long levels)
{
	if (levels > 1)
		descend(worker, levels - 1);
	for (long i = 0; levels <= 1 && i < count; i++)
		worker->step(worker);
	__asm__ volatile("" ::: "memory");
}

static void *work(void *worker)
{
	descend(worker, depth);
	return NULL;
}

/* Returns how many workers there are. */
static int prepare(const char *mode, struct worker *workers)
{
	int there[2], back[2];

	if (!strcmp(mode, "mmap")) {
		for (int i = 0; i < MAX_THREADS; i++)
			workers[i].step = map_and_unmap;
		return MAX_THREADS;
	}
	if (!strcmp(mode, "lock")) {
		workers[0].step = contend;
		workers[0].out = open("/sys/kernel/debug/stackwell_test", O_WRONLY | O_CLOEXEC);
		return 1;
	}
	if (strcmp(mode, "switch") != 0)
		errx(2, "no mode '%s'", mode);
	if (pipe(there) || pipe(back) || write(there[1], "", 1) != 1)
		err(1, "pipe");
	workers[0] = (struct worker){ .step = pass_token, .in = there[0], .out = back[1] };
	workers[1] = (struct worker){ .step = pass_token, .in = back[0], .out = there[1] };
	return 2;
}

int main(int argc, char **argv)
{
	struct worker workers[MAX_THREADS] = { 0 };
	struct timespec start, end;
	int nr_workers;

	if (argc != 4)
		errx(2, "usage: churn mmap|switch|lock COUNT DEPTH");
	count = strtol(argv[2], NULL, 10);
	depth = strtol(argv[3], NULL, 10);
	nr_workers = prepare(argv[1], workers);
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < nr_workers; i++)
		pthread_create(&workers[i].thread, NULL, work, &workers[i]);
	for (int i = 0; i < nr_workers; i++)
		pthread_join(workers[i].thread, NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%lld\n", (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
