// SPDX-License-Identifier: GPL-2.0
/*
 * turns threads|cold DEPTH ROUNDS: the stacks that a memory of the last one helps least with.
 *
 *   threads  Eight threads, each under its own DEPTH frames, take turns.
 *   cold     One thread goes down another way of DEPTH frames in every round.
 *
 * A round is about twenty of the ladder's. Prints the nanoseconds that the rounds took.
 */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FRAME __attribute__((noinline, noipa))
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")
#define THREADS 8

static long depth, rounds;
static void (*at_the_bottom)(void);

static FRAME void spin(void)
{
	volatile unsigned long x = 1;

	for (int i = 0; i < 40000; i++)
		x = x * 3 + 1;
}

static FRAME void take_turns(void)
{
	for (long i = 0; i < rounds / THREADS; i++) {
		spin();
		sched_yield();
	}
}

static FRAME void step_right(long left, unsigned int way);

#define STEP(name, bytes)                                   \
	static FRAME void name(long left, unsigned int way) \
	{                                                   \
		volatile unsigned char locals[bytes];       \
                                                            \
		locals[0] = 1;                              \
		way = way * 1664525 + 1013904223;           \
		if (left <= 1)                              \
			at_the_bottom();                    \
		else if (way >> 31)                         \
			step_right(left - 1, way);          \
		else                                        \
			step_left(left - 1, way);           \
		locals[0]++;                                \
	}

STEP(step_left, 16)
STEP(step_right, 80)

static FRAME void *descend(void *way)
{
	step_left(depth, (unsigned long)way * 2654435761U);
	KEEP_FRAME();
	return NULL;
}

static void run_threads(void)
{
	pthread_t threads[THREADS];

	at_the_bottom = take_turns;
	for (long i = 0; i < THREADS; i++) {
		if (pthread_create(&threads[i], NULL, descend, (void *)i))
			abort();
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void run_cold(void)
{
	at_the_bottom = spin;
	for (long i = 0; i < rounds; i++)
		descend((void *)i);
}

int main(int argc, char **argv)
{
	struct timespec from, to;

	if (argc != 4) {
		fprintf(stderr, "usage: turns threads|cold DEPTH ROUNDS\n");
		return 2;
	}
	depth = strtol(argv[2], NULL, 10);
	rounds = strtol(argv[3], NULL, 10);
	clock_gettime(CLOCK_MONOTONIC, &from);
	if (!strcmp(argv[1], "threads"))
		run_threads();
	else
		run_cold();
	clock_gettime(CLOCK_MONOTONIC, &to);
	printf("%lld\n", (to.tv_sec - from.tv_sec) * 1000000000LL + to.tv_nsec - from.tv_nsec);
	return 0;
}
