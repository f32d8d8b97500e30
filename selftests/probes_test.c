// SPDX-License-Identifier: GPL-2.0
/* A tracepoint's data and filter, the probes' own PMUs, and the records of wakers. */
#include <linux/capability.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "lib/probes.h"
#include "lib/program.h"
#include "lib/test.h"

/* riscv64 keeps a function's first instructions for its tracer. */
#ifdef __riscv
#define FIRST_PROBED_BYTE 8
#else
#define FIRST_PROBED_BYTE 0
#endif
#define PMUS "/sys/bus/event_source/devices/"

static void attach(struct sampler *sampler, u32 flags, pid_t pid)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);

	config.flags |= flags;
	sampler_attach(sampler, config, pid);
}

static void *rename_twice(void *unused)
{
	must(prctl(PR_SET_NAME, "unwanted"));
	must(prctl(PR_SET_NAME, "chosen"));
	return unused;
}

/* Once in a thread that was there before, and once in a later one. */
static void require_chosen_names(u32 flags)
{
	struct stackwell_event event = tick_event();
	struct sampler sampler;
	struct sample sample;
	pthread_t thread;

	attach(&sampler, 0, getpid());
	event.flags = flags;
	event.data_size = STACKWELL_MAX_EVENT_DATA;
	event_set_filter(&event, "newcomm ~ \"cho*\"");
	sampler_start(&sampler, event);
	close((int)event.filter_fd);
	rename_twice(NULL);
	require(!pthread_create(&thread, NULL, rename_twice, NULL) && !pthread_join(thread, NULL));
	sampler_stop(&sampler);
	while (sampler_read(&sampler, &sample))
		require(memmem(sample.data, sample.data_size, "chosen", sizeof("chosen")));
	require(sampler_audit(&sampler).taken == 2 && sampler.received == 2);
	sampler_close(&sampler);
}

MODULE_TEST(only_what_passes_the_filter_is_taken_with_its_data)
{
	require_chosen_names(0);
	require_chosen_names(STACKWELL_EVENT_PER_THREAD);
	must(parameter_set("always_defer", 1));
	require_chosen_names(0);
	must(parameter_set("always_defer", 0));
}

MODULE_TEST(data_comes_only_as_far_as_asked)
{
	struct stackwell_event event = tick_event();
	struct sampler sampler;
	struct sample sample;

	attach(&sampler, 0, getpid());
	event.data_size = 11;
	event.size = FIRST_EVENT_SIZE;
	must(ioctl(sampler.fd, STACKWELL_IOC_ADD_EVENT, &event));
	sampler_start(&sampler, event);
	tick(1);
	for (int i = 0; i < 2; i++) {
		sampler_wait(&sampler, &sample);
		EXPECT_EQ(sample.head.detail ? 11U : 0U, sample.data_size);
	}
}

MODULE_TEST(wrong_filters_and_sizes)
{
	struct stackwell_event other = tracepoint_event("sched/sched_switch"), event = tick_event();
	struct sampler sampler;

	attach(&sampler, 0, getpid());
	event_set_filter(&other, "next_pid == 1");
	event.flags = STACKWELL_EVENT_FILTERED;
	for (const int *fd = (int[]){ (int)other.filter_fd, sampler.fd,
				      (int)must(perf_counter_open(tick_event())), -1 };
	     *fd >= 0; fd++) {
		event.filter_fd = *fd;
		EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, event));
	}
	event.filter_fd = 999;
	EXPECT_ERROR(EBADF, sampler_add_event(&sampler, event));
	event = tick_event();
	event.data_size = STACKWELL_MAX_EVENT_DATA + 1;
	EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, event));
	event = clock_event(SECOND);
	event.data_size = 8;
	EXPECT_ERROR(EINVAL, sampler_add_event(&sampler, event));

	drop_capability(CAP_SYSLOG);
	EXPECT_ERROR(EPERM, sampler_add_event(&sampler, other));
	event = tick_event();
	event.data_size = 8;
	EXPECT_ERROR(EPERM, sampler_add_event(&sampler, event));
}

static struct stackwell_event pmu_event(const char *pmu, const char *name, u64 place)
{
	struct stackwell_event event = software_event(0, 1);

	event.type = read_number(text(PMUS "%s/type", pmu));
	event.config1 = (uintptr_t)name;
	event.config2 = place;
	return event;
}

MODULE_TEST(the_pmus_of_probes_take_no_names)
{
	u64 code = find_function(own_path(), "rename_twice").start;
	struct sampler sampler;

	attach(&sampler, 0, getpid());
	EXPECT_ERROR(EOPNOTSUPP, sampler_add_event(&sampler, pmu_event("kprobe", "vfs_read",
								       FIRST_PROBED_BYTE)));
	EXPECT_ERROR(EOPNOTSUPP,
		     sampler_add_event(&sampler, pmu_event("uprobe", own_path(), code)));
	drop_capability(CAP_SYSLOG);
	EXPECT_ERROR(EPERM, sampler_add_event(&sampler, pmu_event("kprobe", NULL, -4096ULL)));
}

/* It counts the nanoseconds that a thread has run. */
MODULE_TEST(a_hit_that_counts_many_is_one_sample)
{
	struct stackwell_event event = tracepoint_event("sched/sched_stat_runtime");
	struct sampler sampler;
	struct sample sample;

	attach(&sampler, 0, getpid());
	sampler_start(&sampler, event);
	sleep_for(MILLISECOND);
	sampler_wait(&sampler, &sample);
	EXPECT_GT(sample.head.weight, 1U);
}

static void pause_and_sleep(void *unused __attribute__((unused)))
{
	subject_pause(0);
	sleep_for(50 * MILLISECOND);
	subject_pause(0);
}

MODULE_TEST(each_waker_names_the_wait_that_it_ends)
{
	u64 by_us = 0, by_timer = 0, starts[64];
	size_t nr_waits = 0, matches = 0;
	struct subject subject;
	struct sampler sampler;
	struct sample sample;

	subject_fork(&subject, pause_and_sleep, NULL);
	subject_await(&subject);
	while (!count_lines_with(text("/proc/%d/status", subject.pid), "(sleeping)"))
		sleep_for(MILLISECOND);
	sleep_for(20 * MILLISECOND);
	attach(&sampler, STACKWELL_OFF_CPU | STACKWELL_WAKERS, subject.pid);
	must(sampler_map(&sampler));
	must(ioctl(sampler.fd, STACKWELL_IOC_START, 0));
	subject_step(&subject);
	sampler_stop(&sampler);
	while (sampler_read(&sampler, &sample)) {
		const struct stackwell_sample *head = &sample.head;

		if (head->kind == STACKWELL_KIND_SLEEP && nr_waits < COUNT_OF(starts))
			starts[nr_waits++] = head->time;
		if (head->kind != STACKWELL_KIND_WAKER)
			continue;
		EXPECT_EQ((u32)subject.pid, head->detail);
		if (head->tid == (u32)gettid() && sample.user_length)
			by_us = head->address;
		else if (head->time - head->address > 40 * MILLISECOND)
			by_timer = head->address;
	}
	for (size_t i = 0; i < nr_waits; i++)
		matches += starts[i] == by_us || starts[i] == by_timer;
	EXPECT_EQ(2U, matches);
	sampler_audit(&sampler);
	subject_kill(&subject);
}

TEST_HARNESS_MAIN
