// SPDX-License-Identifier: GPL-2.0
/*
 * In each mode one function is to blame, and others make more noise.
 *
 *   culprits open N         opens a file 20 N times, and fails to open another N times
 *   culprits malloc N       allocates 20 N small blocks and N large ones
 *   culprits serve          does both without end, in threads that come and go
 *   culprits janitor N      one thread holds a mutex N times for 30 ms; four take it briefly
 *   culprits spin MS        two threads compute for that long on the clock
 *   culprits calls N DEPTH  calls probed() N times, under DEPTH calls
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noipa))
/* After a call, so that it is no tail call. */
#define STAY() __asm__ volatile("" ::: "memory")
#define NOISE 20
#define NR_WORKERS 4

static long count;
static void *volatile block;
static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_over;

static KEEP void read_data(void)
{
	close(open("/dev/null", O_RDONLY));
}

static KEEP void read_settings(void)
{
	if (open("/no/such settings", O_RDONLY) >= 0)
		errx(1, "there are settings");
}

static KEEP void make_node(void)
{
	block = malloc(24);
	free(block);
}

static KEEP void make_buffer(void)
{
	block = malloc(10000);
	free(block);
}

static KEEP void mix(void (*often)(void), void (*seldom)(void))
{
	for (long i = 0; i < NOISE * count; i++) {
		often();
		if (i % NOISE == 0)
			seldom();
	}
}

static void *serve(void *unused)
{
	mix(read_data, read_settings);
	mix(make_node, make_buffer);
	return unused;
}

static KEEP void sweep_table(void)
{
	pthread_mutex_lock(&table_mutex);
	usleep(30000);
	pthread_mutex_unlock(&table_mutex);
	STAY();
}

static KEEP void look_up(void)
{
	pthread_mutex_lock(&table_mutex);
	pthread_mutex_unlock(&table_mutex);
	STAY();
}

static void *janitor(void *unused)
{
	pthread_setname_np(pthread_self(), "janitor");
	for (long i = 0; i < count; i++) {
		usleep(10000);
		sweep_table();
	}
	is_over = true;
	return unused;
}

static void *worker(void *unused)
{
	while (!is_over) {
		look_up();
		usleep(3000);
	}
	return unused;
}

static KEEP void *spin(void *unused)
{
	struct timespec now;
	long end = 0, ms;

	do {
		for (volatile int i = 0; i < 20000; i++)
			;
		clock_gettime(CLOCK_MONOTONIC, &now);
		ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
		end = end ?: ms + count;
	} while (ms < end);
	return unused;
}

/* @first in one thread, and @rest in so many @others. */
static void run_threads(void *(*first)(void *), void *(*rest)(void *), int others)
{
	pthread_t threads[1 + NR_WORKERS];

	for (int i = 0; i <= others; i++) {
		if (pthread_create(&threads[i], NULL, i ? rest : first, NULL))
			errx(1, "cannot start a thread");
	}
	for (int i = 0; i <= others; i++)
		pthread_join(threads[i], NULL);
}

static KEEP long probed(long number)
{
	return -number;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static KEEP void descend(long depth)
{
	if (depth > 1)
		descend(depth - 1);
	for (long i = 0; depth <= 1 && i < count; i++)
		probed(i);
	STAY();
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	if (!strcmp(mode, "open"))
		mix(read_data, read_settings);
	else if (!strcmp(mode, "malloc"))
		mix(make_node, make_buffer);
	else if (!strcmp(mode, "janitor"))
		run_threads(janitor, worker, NR_WORKERS);
	else if (!strcmp(mode, "spin"))
		run_threads(spin, spin, 1);
	else if (!strcmp(mode, "calls") && argc > 3)
		descend(strtol(argv[3], NULL, 10));
	else if (strcmp(mode, "serve") != 0)
		errx(2, "no mode '%s'", mode);
	while (!strcmp(mode, "serve")) {
		run_threads(serve, NULL, 0);
		usleep(20000);
	}
	return 0;
}
