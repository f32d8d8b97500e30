// SPDX-License-Identifier: GPL-2.0
/* Kernel chains, the limits that they share with user chains, and the module's probes. */
#include <stdlib.h>

#include "lib/kernel_symbols.h"
#include "lib/test.h"

static int find_frame(const struct sample *sample, const char *part_of_name)
{
	for (u32 i = 0; i < sample->head.nr_kernel; i++) {
		/* A return address may be just past the end of its function. */
		u64 address = sample->kernel[i] - (i && !is_marker(sample->kernel[i - 1]));

		if (!is_marker(sample->kernel[i]) &&
		    strstr(kernel_symbol_name(address), part_of_name))
			return (int)i;
	}
	return -1;
}

static void require_no_profiler_frames(const struct sample *sample)
{
	const char *const names[] = { "[stackwell]",	     "perf_swevent",	 "perf_tp_event",
				      "perf_event_overflow", "stack_trace_save", "irq_work" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (find_frame(sample, names[i]) >= 0)
			fail("a kernel chain has a frame in %s", names[i]);
	}
}

/* One sample of this process in a system call. What it points to lasts while the sampler does. */
static struct sample sample_a_tick(struct sampler *sampler, struct stackwell_config config)
{
	struct sample sample;

	sampler_attach(sampler, config, getpid());
	sampler_start(sampler, tick_event());
	tick(1);
	sampler_wait(sampler, &sample);
	return sample;
}

MODULE_TEST(a_clock_sample_starts_at_the_interrupted_instruction)
{
	struct subject subject;
	struct sampler sampler;
	struct sample sample;

	subject_fork(&subject, read_zeros_for_ever, NULL);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), subject.pid);
	sampler_start(&sampler, clock_event(5 * MILLISECOND));
	for (int found = 0; found < 10;) {
		sampler_wait(&sampler, &sample);
		require_no_profiler_frames(&sample);
		ASSERT_EQ(-1, find_frame(&sample, "hrtimer_interrupt"));
		if (find_frame(&sample, "read_zero") < 0)
			continue;
		found++;
		ASSERT_FALSE(sample.head.flags & STACKWELL_SAMPLE_USER);
		ASSERT_EQ(sample.head.ip, sample.kernel[0]);
		ASSERT_EQ(STACKWELL_END_WHOLE, sample.head.kernel_end);
		ASSERT_LT(find_frame(&sample, "read_zero"), find_frame(&sample, "vfs_read"));
		ASSERT_LT(find_frame(&sample, "vfs_read"), find_frame(&sample, "sys_read"));
		ASSERT_NE(STACKWELL_END_ABSENT, sample.head.user_end);
	}
	sampler_finish(&sampler);
	subject_kill(&subject);
}

MODULE_TEST(a_tracepoint_sample_starts_at_the_tracepoint)
{
	struct sampler sampler;
	struct sample sample = sample_a_tick(&sampler, default_config(STACKWELL_SCOPE_TASKS));

	require_no_profiler_frames(&sample);
	ASSERT_EQ(STACKWELL_END_WHOLE, sample.head.kernel_end);
	EXPECT_EQ(sample.head.ip, sample.kernel[0]);
	EXPECT_NE(sample.kernel[0], sample.kernel[1]);
	/* As in perf, the tracepoint's own glue may come first. */
	EXPECT_TRUE(find_frame(&sample, "set_task_comm") == 0 ||
		    find_frame(&sample, "set_task_comm") == 1);
	EXPECT_GT(find_frame(&sample, "prctl"), 0);
	sampler_finish(&sampler);
}

MODULE_TEST(max_stack_counts_both_parts_together)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;
	u32 depth = sample_a_tick(&sampler, config).head.nr_kernel;

	sampler_finish(&sampler);
	for (config.max_stack = depth - 1; config.max_stack <= depth + 1; config.max_stack++) {
		struct sample sample = sample_a_tick(&sampler, config);

		EXPECT_EQ(config.max_stack, sample_nr_frames(&sample));
		EXPECT_EQ(config.max_stack < depth ? STACKWELL_END_MAX_STACK : STACKWELL_END_WHOLE,
			  sample.head.kernel_end);
		EXPECT_EQ(STACKWELL_END_MAX_STACK, sample.head.user_end);
		sampler_finish(&sampler);
	}
}

MODULE_TEST(at_max_stack_0_a_kernel_sample_has_only_its_address)
{
	struct sampler sampler;
	struct sample sample;

	must(parameter_set("max_stack", 0));
	sample = sample_a_tick(&sampler, default_config(STACKWELL_SCOPE_TASKS));
	EXPECT_EQ(0U, sample_nr_frames(&sample));
	EXPECT_EQ(STACKWELL_END_MAX_STACK, sample.head.kernel_end);
	EXPECT_TRUE(strstr(kernel_symbol_name(sample.head.ip), "task_"));
	sampler_finish(&sampler);
}

MODULE_TEST(each_part_takes_a_context)
{
	for (int contexts = 0; contexts <= 2; contexts++) {
		struct sampler sampler;
		struct sample sample;

		must(parameter_set("max_contexts", contexts));
		sample = sample_a_tick(&sampler, default_config(STACKWELL_SCOPE_TASKS));
		EXPECT_EQ(contexts >= 1, sample.head.nr_kernel > 0);
		EXPECT_EQ(contexts >= 2, sample.user_length > 0);
		EXPECT_EQ(contexts < 1, sample.head.kernel_end == STACKWELL_END_MAX_CONTEXTS);
		EXPECT_EQ(contexts < 2, sample.head.user_end == STACKWELL_END_MAX_CONTEXTS);
		sampler_finish(&sampler);
	}
}

MODULE_TEST(either_part_can_be_left_out)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;
	struct sample sample;

	/* A part that is left out takes no context. */
	must(parameter_set("max_contexts", 1));
	config.flags = STACKWELL_FRAME_POINTERS | STACKWELL_NO_KERNEL_FRAMES;
	sample = sample_a_tick(&sampler, config);
	EXPECT_EQ(STACKWELL_END_ABSENT, sample.head.kernel_end);
	EXPECT_GT(sample.user_length, 0U);
	sampler_finish(&sampler);

	config.flags = STACKWELL_FRAME_POINTERS | STACKWELL_NO_USER_FRAMES;
	sample = sample_a_tick(&sampler, config);
	EXPECT_EQ(STACKWELL_END_WHOLE, sample.head.kernel_end);
	EXPECT_EQ(STACKWELL_END_ABSENT, sample.head.user_end);
	sampler_finish(&sampler);
}

/* The other kernels' exported unwinders do not say where an interrupt came in. */
#if defined(__x86_64__) || defined(__mips__)
static int find_marker(const struct sample *sample)
{
	for (u32 i = 0; i < sample->head.nr_kernel; i++) {
		if (sample->kernel[i] == STACKWELL_MARKER_INTERRUPT)
			return (int)i;
	}
	return -1;
}

MODULE_TEST(an_interrupts_entry_is_marked_and_takes_a_context)
{
	struct subject subject;
	struct sampler sampler;
	struct sample sample;

	subject_fork(&subject, read_zeros_for_ever, NULL);
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), subject.pid);
	sampler_start(&sampler, tracepoint_event("timer/hrtimer_expire_entry"));
	do
		sampler_wait(&sampler, &sample);
	while (find_frame(&sample, "read_zero") < 0);
	require_no_profiler_frames(&sample);
	EXPECT_GT(find_frame(&sample, "hrtimer_"), -1);
	EXPECT_GT(find_marker(&sample), find_frame(&sample, "hrtimer_"));
	EXPECT_LT(find_marker(&sample), find_frame(&sample, "read_zero"));
	EXPECT_EQ(STACKWELL_END_WHOLE, sample.head.kernel_end);
	sampler_finish(&sampler);

	must(parameter_set("max_contexts", 1));
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), subject.pid);
	sampler_start(&sampler, tracepoint_event("timer/hrtimer_expire_entry"));
	do
		sampler_wait(&sampler, &sample);
	while (sample.head.kernel_end != STACKWELL_END_MAX_CONTEXTS);
	EXPECT_GT(find_frame(&sample, "hrtimer_"), -1);
	EXPECT_EQ(-1, find_marker(&sample));
	EXPECT_EQ(-1, find_frame(&sample, "read_zero"));
	EXPECT_EQ(STACKWELL_END_MAX_CONTEXTS, sample.head.user_end);
	sampler_finish(&sampler);
	subject_kill(&subject);
}
#endif

static const char *probed_tracepoints(void)
{
	const char *path = "/sys/kernel/debug/stackwell_probed";

	require(!access(path, F_OK) || !system("modprobe stackwell_test"));
	return read_file(path, NULL);
}

MODULE_TEST(there_are_no_probes_without_a_sampler)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler sampler;
	const char *of_others;

	must(module_unload());
	of_others = probed_tracepoints();
	module_prepare();
	EXPECT_STREQ(of_others, probed_tracepoints());

	config.flags |= STACKWELL_OFF_CPU | kernel_locks_if_traced() | STACKWELL_FUTEXES;
	sampler_attach(&sampler, config, getpid());
	sampler_start(&sampler, tick_event());
	EXPECT_STRNE(of_others, probed_tracepoints());
	sampler_finish(&sampler);
	EXPECT_STREQ(of_others, probed_tracepoints());
}

int main(int argc, char **argv)
{
	if (!module_is_loaded())
		module_prepare();
	kernel_symbols_load();
	return test_harness_run(argc, argv);
}
