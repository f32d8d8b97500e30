// SPDX-License-Identifier: GPL-2.0
/*
 * real_time: an urgent real-time thread computes and maps memory, while lesser real-time threads
 * keep every CPU from all ordinary ones. Prints the nanoseconds of its longest use of a buffer.
 */
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "load.h"

#define URGENT_PRIORITY 50
#define LESSER_PRIORITY 1
/* Over before the scheduler throttles real-time threads, which would look like a wait. */
#define DURATION_NS (300 * NSEC_PER_MSEC)
#define ROUNDS 20000

static void *spin_for_ever(void *unused)
{
	for (;;)
		spin(ROUNDS);
	return unused;
}

static void set_priority(pthread_t thread, int priority)
{
	if (pthread_setschedparam(thread, SCHED_FIFO,
				  &(struct sched_param){ .sched_priority = priority }))
		errx(1, "cannot set a real-time priority");
}

int main(void)
{
	long long longest = 0;

	use_a_buffer();
	set_priority(pthread_self(), URGENT_PRIORITY);
	for (long cpus = sysconf(_SC_NPROCESSORS_ONLN); cpus > 0; cpus--)
		set_priority(start_thread_with(NULL, spin_for_ever, NULL), LESSER_PRIORITY);
	for (long long end = now_ns() + DURATION_NS; now_ns() < end;) {
		long long start, took;

		spin(ROUNDS);
		start = now_ns();
		use_a_buffer();
		took = now_ns() - start;
		longest = took > longest ? took : longest;
	}
	printf("%lld\n", longest);
	return 0;
}
