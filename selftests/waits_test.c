// SPDX-License-Identifier: GPL-2.0
/* The bounds on waits: the tables of those in progress, and the brake. */
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/test.h"

#define NR_THREADS 48
#define SMALLEST_TABLE 16
/* LCB_F_MUTEX, and LCB_F_RT for what a mutex is with PREEMPT_RT. */
#define MUTEX_FLAGS (32 | 8)
#define LONG_WAIT (200 * MILLISECOND)

static void start_waits(struct sampler *sampler, u32 flags, u32 max_waits, pid_t pid)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);

	config.flags |= flags;
	config.max_waits = max_waits;
	config.ring_size = 4 * MIB;
	sampler_attach(sampler, config, pid);
	must(sampler_map(sampler));
	must(ioctl(sampler->fd, STACKWELL_IOC_START, 0));
}

static void await_state(pid_t tid, const char *state)
{
	while (!count_lines_with(text("/proc/%d/status", tid), state))
		sleep_for(MILLISECOND);
}

struct waiter {
	pthread_t thread;
	_Atomic pid_t tid;
	int pipe;
	const char *byte;
};

/* Writes its byte to the pipe, or with none reads one. */
static void *use_pipe(void *argument)
{
	struct waiter *waiter = argument;
	char byte;

	waiter->tid = gettid();
	must(waiter->byte ? write(waiter->pipe, waiter->byte, 1) : read(waiter->pipe, &byte, 1));
	return NULL;
}

static void start_waiter(struct waiter *waiter, int pipe, const char *byte)
{
	*waiter = (struct waiter){ .pipe = pipe, .byte = byte };
	require(!pthread_create(&waiter->thread, NULL, use_pipe, waiter));
	while (!waiter->tid)
		sleep_for(MILLISECOND);
}

static void sleep_in_many_threads(void *unused __attribute__((unused)))
{
	struct waiter waiters[NR_THREADS];
	int ends[2];

	must(pipe(ends));
	for (int i = 0; i < NR_THREADS; i++) {
		start_waiter(&waiters[i], ends[0], NULL);
		await_state(waiters[i].tid, "(sleeping)");
	}
	subject_pause(0);
}

MODULE_TEST(sleepers_that_do_not_fit_the_table_are_counted)
{
	struct stackwell_stats stats;
	struct subject subject;
	struct sampler sampler;

	subject_fork(&subject, sleep_in_many_threads, NULL);
	subject_await(&subject);
	await_state(subject.pid, "(sleeping)");

	start_waits(&sampler, STACKWELL_OFF_CPU, 0, subject.pid);
	stats = sampler_finish(&sampler);
	EXPECT_EQ(NR_THREADS + 1U, stats.delivered);

	start_waits(&sampler, STACKWELL_OFF_CPU, SMALLEST_TABLE, subject.pid);
	stats = sampler_finish(&sampler);
	EXPECT_GT(stats.lost[STACKWELL_LOST_WAIT_TABLE], 0U);
	EXPECT_EQ(NR_THREADS + 1U, stats.delivered + stats.lost[STACKWELL_LOST_WAIT_TABLE]);
	subject_kill(&subject);
}

/* A writer whose page fault nobody answers holds the pipe's mutex against the others. */
static void queue_on_a_mutex(void *unused __attribute__((unused)))
{
	char *absent = map_memory(page_size(), MAP_PRIVATE);
	int faults = watch_missing_page(absent, 0), ends[2];
	struct waiter holder, waiters[NR_THREADS];
	struct uffd_msg fault;

	must(pipe(ends));
	subject_pause(0);
	start_waiter(&holder, ends[1], absent);
	must(read(faults, &fault, sizeof(fault)));
	for (int i = 0; i < NR_THREADS; i++) {
		start_waiter(&waiters[i], ends[1], "x");
		while (strtol(read_file(text("/proc/%d/syscall", waiters[i].tid), NULL), NULL,
			      10) != SYS_write)
			sleep_for(MILLISECOND);
		await_state(waiters[i].tid, "(disk sleep)");
	}
	subject_pause(0);
	close(faults);
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(waiters[i].thread, NULL);
	subject_pause(0);
}

static u64 count_mutex_waits(struct sampler *sampler, u32 flag)
{
	struct sample sample;
	u64 count = 0;

	while (sampler_read(sampler, &sample)) {
		/* A wait is walked as it begins, so an unfinished one has its frames too. */
		count += sample.head.detail & MUTEX_FLAGS && sample.head.flags & flag &&
			 !sample.registers && (sample.user_length || was_cut_for_time(&sample));
	}
	return count;
}

MODULE_TEST(lock_waiters_are_sent_at_the_stop_or_counted_if_they_do_not_fit)
{
	struct sampler roomy, small, stopped_early;
	struct subject subject;
	u64 lost;

	if (!kernel_locks_if_traced()) {
		struct stackwell_config config = default_config(STACKWELL_SCOPE_CPUS);

		config.flags |= STACKWELL_KERNEL_LOCKS;
		EXPECT_ERROR(EOPNOTSUPP, sampler_try_open(&small, config));
		return;
	}
	subject_fork(&subject, queue_on_a_mutex, NULL);
	subject_await(&subject);
	start_waits(&roomy, STACKWELL_KERNEL_LOCKS, 0, subject.pid);
	start_waits(&small, STACKWELL_KERNEL_LOCKS, SMALLEST_TABLE, subject.pid);
	start_waits(&stopped_early, STACKWELL_KERNEL_LOCKS, SMALLEST_TABLE, subject.pid);
	subject_step(&subject);
	sampler_stop(&roomy);
	EXPECT_EQ((u64)NR_THREADS, count_mutex_waits(&roomy, STACKWELL_SAMPLE_UNFINISHED));
	sampler_stop(&stopped_early);
	lost = sampler_stats(&stopped_early).lost[STACKWELL_LOST_WAIT_TABLE];
	EXPECT_LE((u64)NR_THREADS,
		  count_mutex_waits(&stopped_early, STACKWELL_SAMPLE_UNFINISHED) + lost);

	subject_step(&subject);
	sampler_stop(&small);
	lost = sampler_stats(&small).lost[STACKWELL_LOST_WAIT_TABLE];
	EXPECT_GT(lost, 0U);
	EXPECT_LE((u64)NR_THREADS, count_mutex_waits(&small, STACKWELL_SAMPLE_ACQUIRED) + lost);
	sampler_audit(&roomy);
	sampler_audit(&small);
	sampler_close(&roomy);
	sampler_close(&small);
	sampler_close(&stopped_early);
	subject_kill(&subject);
}

static void *yield_for_ever(void *unused)
{
	while (!sched_yield())
		;
	return unused;
}

static void sleep_beside_a_storm(void *unused __attribute__((unused)))
{
	pthread_t thread;

	run_on_cpu(sysconf(_SC_NPROCESSORS_ONLN) > 1 ? last_cpu() : 0);
	for (int i = 0; i < 2; i++)
		require(!pthread_create(&thread, NULL, yield_for_ever, NULL));
	for (;;)
		subject_pause(0);
}

/* Passes over what is in the ring, and waits for a sample that the brake has or has not stopped. */
static void await_brake(struct sampler *sampler, bool is_on)
{
	struct sample sample;

	sampler_drain(sampler);
	do
		sampler_wait(sampler, &sample);
	while ((sample.head.kernel_end == STACKWELL_END_BUDGET) != is_on);
}

/* Keeps the subject's first thread asleep for a while. Returns whether that wait was walked. */
static bool long_wait_is_walked(struct sampler *sampler, const struct subject *subject)
{
	struct sample sample;
	bool is_walked = false;

	sleep_for(LONG_WAIT);
	sampler_drain(sampler);
	subject_step(subject);
	while (sampler_read(sampler, &sample))
		is_walked |= sample.head.tid == (u32)subject->pid &&
			     sample.head.weight >= LONG_WAIT &&
			     sample.head.kernel_end == STACKWELL_END_WHOLE;
	return is_walked;
}

/*
 * An emulated CPU that is held up in a sample runs up more debt than any wait may overdraw. That
 * spoils one round, since the next waits until it is paid. Without the overdraft, hardly any wait
 * is walked.
 */
MODULE_TEST(a_storm_of_short_waits_does_not_crowd_out_a_long_one)
{
	struct subject subject;
	struct sampler sampler;
	int rounds = 10, walked = 0;

	subject_fork(&subject, sleep_beside_a_storm, NULL);
	subject_await(&subject);
	must(parameter_set("max_cpu_percent", 4));
	start_waits(&sampler, STACKWELL_OFF_CPU, 0, subject.pid);
	for (int i = 0; i < rounds; i++) {
		await_brake(&sampler, false);
		await_brake(&sampler, true);
		walked += long_wait_is_walked(&sampler, &subject);
	}
	EXPECT_GE(walked, rounds / 2);
	sampler_finish(&sampler);
	subject_kill(&subject);
}

TEST_HARNESS_MAIN
