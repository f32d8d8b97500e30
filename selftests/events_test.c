// SPDX-License-Identifier: GPL-2.0
/* Each kind of event. Where a machine may lack one, perf says what to expect. */
#include <sys/mman.h>

#include "lib/test.h"

#define PERIOD (5 * MILLISECOND)

static void sample_self(struct sampler *sampler, struct stackwell_event event)
{
	sampler_attach(sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(sampler, event);
}

/* The headers of the first samples of a process that runs @body. */
static void sample_subject(void (*body)(void *), struct stackwell_event event,
			   struct stackwell_sample heads[10])
{
	struct subject subject;
	struct sampler sampler;
	struct sample sample;

	subject_fork(&subject, body, NULL);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), subject.pid);
	sampler_start(&sampler, event);
	for (int i = 0; i < 10; i++) {
		sampler_wait(&sampler, &sample);
		require(sample.head.pid == (u32)subject.pid);
		require(sample.head.kind == STACKWELL_KIND_EVENT);
		heads[i] = sample.head;
	}
	sampler_finish(&sampler);
	subject_kill(&subject);
}

static void require_weights(struct stackwell_event event, u64 weight)
{
	struct stackwell_sample heads[10];

	sample_subject(spin_for_ever, event, heads);
	for (size_t i = 0; i < COUNT_OF(heads); i++) {
		if (heads[i].weight != weight)
			fail("a sample weighs %llu, not %llu", heads[i].weight, weight);
	}
}

MODULE_TEST(clocks_by_period)
{
	require_weights(software_event(PERF_COUNT_SW_CPU_CLOCK, PERIOD), PERIOD);
	require_weights(software_event(PERF_COUNT_SW_TASK_CLOCK, PERIOD), PERIOD);
}

MODULE_TEST(a_clock_by_frequency)
{
	struct stackwell_event event = clock_event(SECOND / PERIOD);

	event.flags = STACKWELL_EVENT_FREQUENCY;
	require_weights(event, PERIOD);
}

static void work_in_both_modes(void *unused __attribute__((unused)))
{
	for (;;) {
		getppid();
		for (volatile int i = 0; i < 100; i++)
			continue;
	}
}

MODULE_TEST(either_mode_can_be_excluded)
{
	struct stackwell_event event = clock_event(PERIOD);
	struct stackwell_sample heads[10];

	event.flags = STACKWELL_EVENT_EXCLUDE_KERNEL;
	sample_subject(work_in_both_modes, event, heads);
	for (size_t i = 0; i < COUNT_OF(heads); i++) {
		EXPECT_TRUE(heads[i].flags & STACKWELL_SAMPLE_USER);
		EXPECT_EQ(STACKWELL_END_ABSENT, heads[i].kernel_end);
	}
	event.flags = STACKWELL_EVENT_EXCLUDE_USER;
	sample_subject(work_in_both_modes, event, heads);
	for (size_t i = 0; i < COUNT_OF(heads); i++) {
		EXPECT_FALSE(heads[i].flags & STACKWELL_SAMPLE_USER);
		EXPECT_GT(heads[i].nr_kernel, 0U);
	}
}

MODULE_TEST(a_sample_says_who_and_when)
{
	struct sampler sampler;
	struct sample sample;
	u64 before, after;

	tick(1);
	sample_self(&sampler, tick_event());
	before = now();
	tick(1);
	after = now();
	sampler_wait(&sampler, &sample);
	EXPECT_EQ((u32)getpid(), sample.head.pid);
	EXPECT_EQ((u32)gettid(), sample.head.tid);
	EXPECT_EQ(0, memcmp((char[16]){ "ticker" }, sample.head.comm, sizeof(sample.head.comm)));
	EXPECT_EQ(1U, sample.head.weight);
	EXPECT_NE(STACKWELL_ISA_NONE, sample.head.isa);
	/* The clock that an NMI may read can be a little off while it is being adjusted. */
	EXPECT_GE(sample.head.time + 10 * MICROSECOND, before);
	EXPECT_LE(sample.head.time, after + 10 * MICROSECOND);
	EXPECT_EQ(1U, sampler_finish(&sampler).taken);
}

MODULE_TEST(a_tracepoint_with_a_period)
{
	struct stackwell_event event = tick_event();
	struct sampler sampler;
	struct sample sample;

	event.period = 4;
	run_on_cpu(0);
	sample_self(&sampler, event);
	tick(4 * 6 + 2);
	sampler_wait(&sampler, &sample);
	EXPECT_EQ(4U, sample.head.weight);
	EXPECT_EQ(6U, sampler_finish(&sampler).taken);
}

MODULE_TEST(page_faults)
{
	const size_t pages = 20;
	volatile char *memory = map_memory(pages * page_size(), MAP_PRIVATE);
	struct sampler sampler;
	u64 before;

	sample_self(&sampler, software_event(PERF_COUNT_SW_PAGE_FAULTS, 1));
	sampler_stats(&sampler);
	before = sampler_stats(&sampler).taken;
	for (size_t i = 0; i < pages; i++)
		memory[i * page_size()] = 1;
	EXPECT_EQ(before + pages, sampler_stats(&sampler).taken);
	sampler_finish(&sampler);
}

static void nap_for_ever(void *unused __attribute__((unused)))
{
	for (;;)
		sleep_for(PERIOD);
}

/* Both fire under the scheduler's lock. */
MODULE_TEST(context_switches)
{
	const struct stackwell_event events[] = { software_event(PERF_COUNT_SW_CONTEXT_SWITCHES, 1),
						  tracepoint_event("sched/sched_switch") };
	struct stackwell_sample heads[10];

	for (size_t i = 0; i < COUNT_OF(events); i++) {
		sample_subject(nap_for_ever, events[i], heads);
		EXPECT_EQ(STACKWELL_END_WHOLE, heads[9].kernel_end);
		EXPECT_GT(heads[9].nr_user + heads[9].keep, 0U);
	}
}

/* perf also offers this one to the task that is woken, while the waker is running. */
MODULE_TEST(a_wakeup_is_the_wakers_sample)
{
	struct subject ticker;
	struct sampler sampler;
	struct sample sample;

	run_on_cpu(0);
	subject_fork(&ticker, tick_on_demand, NULL);
	subject_await(&ticker);
	sample_self(&sampler, tracepoint_event("sched/sched_wakeup"));
	for (int i = 0; i < 10; i++)
		subject_step(&ticker);
	sampler_stop(&sampler);
	while (sampler_read(&sampler, &sample))
		EXPECT_EQ((u32)getpid(), sample.head.pid);
	EXPECT_GT(sampler_audit(&sampler).delivered, 0U);
}

/* Returns false, after checking that the module refuses it too, if perf cannot have the event. */
static bool is_available(struct stackwell_event event)
{
	int counter = perf_counter_open(event), refusal = errno;
	struct sampler sampler;

	if (counter >= 0) {
		close(counter);
		return true;
	}
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	require(error_of(sampler_add_event(&sampler, event)) == refusal_of_pmu_event(refusal));
	sampler_close(&sampler);
	return false;
}

MODULE_TEST(a_breakpoint_fires_on_each_write)
{
	static volatile u64 watched, beside;
	struct stackwell_event event = write_breakpoint_event((uintptr_t)&watched);
	struct sampler sampler;
	struct sample sample;

	event.flags = STACKWELL_EVENT_EXCLUDE_KERNEL;
#if defined(__aarch64__) || defined(__arm__)
	/* This kernel would run the write again for ever. */
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	EXPECT_ERROR(EOPNOTSUPP, sampler_add_event(&sampler, event));
	return;
#endif
#if defined(__x86_64__)
	ASSERT_TRUE(is_available(event));
#endif
	if (!is_available(event))
		return;
	sample_self(&sampler, event);
	for (int i = 0; i < 7; i++) {
		watched = i;
		beside = watched;
	}
	sampler_wait(&sampler, &sample);
	EXPECT_TRUE(sample.head.flags & STACKWELL_SAMPLE_USER);
	EXPECT_GT(sample.user_length, 1U);
	EXPECT_EQ(7U, sampler_finish(&sampler).delivered);
	(void)beside;
}

MODULE_TEST(hardware_cycles)
{
	struct stackwell_event event = software_event(PERF_COUNT_HW_CPU_CYCLES, 10000000);

	event.type = PERF_TYPE_HARDWARE;
#if defined(__aarch64__)
	/* Of the emulated machines, only this one is sure to have a PMU. */
	ASSERT_TRUE(is_available(event));
#endif
	if (is_available(event))
		require_weights(event, event.period);
}

MODULE_TEST(events_are_numbered_as_added)
{
	struct stackwell_event every_second = tick_event();
	int counts[STACKWELL_MAX_EVENTS] = { 0 };
	struct sampler sampler;
	struct sample sample;

	every_second.period = 2;
	run_on_cpu(0);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	must(sampler_add_event(&sampler, tick_event()));
	/* One that is refused takes no number. */
	EXPECT_ERROR(ENOENT, sampler_add_event(&sampler, software_event(1000, 1)));
	sampler_start(&sampler, every_second);
	tick(6);
	sampler_stop(&sampler);
	while (sampler_read(&sampler, &sample))
		counts[sample.head.detail]++;
	EXPECT_EQ(6, counts[0]);
	EXPECT_EQ(3, counts[1]);
	EXPECT_EQ(9U, sampler_audit(&sampler).taken);
}

MODULE_TEST(nothing_is_taken_before_start_or_after_stop)
{
	struct sampler sampler;

	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	must(sampler_add_event(&sampler, tick_event()));
	must(sampler_map(&sampler));
	tick(1);
	must(ioctl(sampler.fd, STACKWELL_IOC_START, 0));
	tick(2);
	sampler_stop(&sampler);
	tick(4);
	EXPECT_EQ(2U, sampler_audit(&sampler).taken);
}

TEST_HARNESS_MAIN
