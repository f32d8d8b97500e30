/* SPDX-License-Identifier: GPL-2.0 */
/* What the loads of a server share: a clock, a chain of known depth, and work to do under it. */
#ifndef WORKLOADS_LOAD_H
#define WORKLOADS_LOAD_H

#include <err.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define FRAME __attribute__((noinline, noipa, unused))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL
#define BUFFER_BYTES 65536

static inline long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

static inline long long ns_from_seconds(const char *text)
{
	return (long long)(strtod(text, NULL) * NSEC_PER_SEC);
}

static FRAME void spin(long rounds)
{
	for (volatile long left = rounds; left > 0; left--)
		;
}

/* Calls @body under @depth frames of this function, each of about 100 bytes. */
static FRAME void descend(long depth, void (*body)(void))
{
	volatile char locals[80];

	locals[0] = 1;
	depth > 1 ? descend(depth - 1, body) : body();
	locals[1] = locals[0];
}

static inline char *map_anonymous(size_t size, int protection)
{
	char *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* As an allocator or a file server does. It takes mmap_lock twice for writing. */
static FRAME void use_a_buffer(void)
{
	char *buffer = map_anonymous(BUFFER_BYTES, PROT_READ | PROT_WRITE);

	*(volatile char *)buffer = 1;
	if (munmap(buffer, BUFFER_BYTES))
		err(1, "munmap");
}

static inline pthread_t start_thread_with(const pthread_attr_t *attributes, void *(*run)(void *),
					  void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, attributes, run, argument))
		errx(1, "cannot start a thread");
	return thread;
}

#endif
