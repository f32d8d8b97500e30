// SPDX-License-Identifier: GPL-2.0
/*
 * What is left to a program under the worst loads, at the default max_cpu_percent. It runs in a
 * guest whose clock counts instructions, so its times do not depend on the host.
 */
#include <pthread.h>
#include <sys/syscall.h>

#include "lib/mappings.h"
#include "lib/recipes.h"
#include "lib/test.h"

#define STACK_BYTES (128 * MIB)

struct trial {
	u32 depth;
	void (*work)(void);
	struct stackwell_event event;
	u64 duration;
	struct stackwell_op *emit; /* in the toy's recipe, or NULL for no runtime */

	u64 percent_left; /* of the work that is done with no sampler */
	u64 elapsed;
	u64 walks;
	u64 unplaced; /* samples of user mode whose address is not given as one in a file */
	u32 longest_chain;
	int runtime_end;
	struct stackwell_stats stats;
};

static volatile int sink;

static __attribute__((noinline, noipa)) void compute(void)
{
	for (int i = 0; i < 5000; i++)
		sink++;
}

static void make_system_calls(void)
{
	for (int i = 0; i < 20; i++)
		syscall(SYS_getppid);
}

static u64 rounds_per_second(void (*work)(void), u64 duration)
{
	u64 start = now(), rounds = 0;

	for (; now() - start < duration; rounds++)
		work();
	return rounds * SECOND / (now() - start);
}

/* The toy's frames form a circle, so its chain has no end. */
static void add_endless_runtime(struct sampler *sampler, struct stackwell_op emit)
{
	struct simple_recipe recipe;
	struct space space;

	toy_build(TOY_MAX_DEPTH);
	toy.frames[0].caller = toy.top;
	must(space_make(sampler, getpid(), &space));
	toy_recipe_init(&recipe, space_find(&space, (uintptr_t)compute)->file, 0);
	recipe.ops[TOY_EMIT] = emit;
	must(recipe_load(sampler, &recipe.head));
}

static void measure(struct trial *trial)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);
	u64 alone = rounds_per_second(trial->work, 20 * MILLISECOND), start;
	struct sampler sampler;
	struct sample sample;

	require(alone);
	config.ring_size = 64 * MIB;
	config.flags |= trial->emit ? STACKWELL_RUNTIMES : 0;
	sampler_attach(&sampler, config, getpid());
	if (trial->emit)
		add_endless_runtime(&sampler, *trial->emit);
	must(sampler_add_event(&sampler, trial->event));
	must(sampler_map(&sampler));
	start = now();
	must(ioctl(sampler.fd, STACKWELL_IOC_START, 0));
	trial->percent_left = 100 * rounds_per_second(trial->work, trial->duration) / alone;
	sampler_stop(&sampler);
	trial->elapsed = now() - start;
	while (sampler_read(&sampler, &sample)) {
		trial->walks += sample.user_length >= trial->depth / 2;
		trial->unplaced += sample.head.flags & STACKWELL_SAMPLE_USER &&
				   !frame_is_in_file(sample.head.ip);
		if (sample.user_length > trial->longest_chain)
			trial->longest_chain = sample.user_length;
		if (sample.runtime)
			trial->runtime_end = sample.runtime->end;
	}
	trial->stats = sampler_audit(&sampler);
	sampler_close(&sampler);
}

static __attribute__((noinline, noipa)) void descend(struct trial *trial, u32 depth)
{
	depth ? descend(trial, depth - 1) : measure(trial);
	sink++;
}

static void *be_deep(void *trial)
{
	descend(trial, ((struct trial *)trial)->depth);
	return NULL;
}

static void run(struct trial *trial, long max_stack)
{
	pthread_attr_t attributes;
	pthread_t thread;

	must(parameter_set("max_stack", max_stack));
	must(parameter_set("max_cpu_percent", DEFAULT_MAX_CPU_PERCENT));
	pthread_attr_init(&attributes);
	require(!pthread_attr_setstacksize(&attributes, STACK_BYTES));
	require(!pthread_create(&thread, &attributes, be_deep, trial));
	pthread_join(thread, NULL);
	dprintf(STDERR_FILENO,
		"# depth %u: %llu%% of the work done, %llu%% in the module, %llu samples, "
		"%llu walks, at most %llu ns with interrupts off\n",
		trial->depth, trial->percent_left, 100 * trial->stats.busy_ns / trial->elapsed,
		trial->stats.taken, trial->walks, trial->stats.longest_ns);
}

/* The brake allows a quarter of a second's share in advance, and a walk that has begun. */
static u64 allowed_ns(const struct trial *trial)
{
	return (trial->elapsed + SECOND / 4) * DEFAULT_MAX_CPU_PERCENT / 100 +
	       trial->stats.longest_ns;
}

MODULE_TEST(ten_kilohertz_at_depth_600000)
{
	struct trial trial = { .depth = 600000, .work = compute, .duration = SECOND };

	trial.event = clock_event(100 * MICROSECOND);
	run(&trial, STACKWELL_MAX_STACK_LIMIT);
	EXPECT_GT(trial.longest_chain, trial.depth);
	EXPECT_GT(trial.walks, 1U);
	EXPECT_LE(trial.stats.busy_ns, allowed_ns(&trial));
	EXPECT_GE(trial.percent_left, 60U);
}

/* What perf spends on a tracepoint before it calls the module is beyond the brake's reach. */
MODULE_TEST(every_system_call_at_depth_600000)
{
	struct trial trial = { .depth = 600000, .work = make_system_calls, .duration = SECOND };

	trial.event = tracepoint_event("raw_syscalls/sys_enter");
	run(&trial, STACKWELL_MAX_STACK_LIMIT);
	EXPECT_GT(trial.longest_chain, trial.depth);
	EXPECT_GT(trial.stats.lost[STACKWELL_LOST_BUDGET], 0U);
	EXPECT_LE(trial.stats.busy_ns, allowed_ns(&trial));
	EXPECT_GE(trial.percent_left, 10U);
}

/* A chain that the limit cuts is walked in full each time, which is the dearest case. */
MODULE_TEST(interrupts_are_off_for_a_time_in_proportion_to_max_stack)
{
	const u32 limits[] = { DEFAULT_MAX_STACK, STACKWELL_MAX_STACK_LIMIT };

	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		struct trial trial = { .depth = limits[i] + 100, .work = compute };

		trial.event = clock_event(10 * MILLISECOND);
		trial.duration = 50 * MILLISECOND;
		run(&trial, limits[i]);
		EXPECT_EQ(limits[i], trial.longest_chain);
		EXPECT_LE(trial.stats.longest_ns, limits[i] * 200ULL);
	}
}

MODULE_TEST(a_recipe_keeps_interrupts_off_for_a_time_in_proportion_to_max_stack)
{
	struct trial trial = { .work = compute, .duration = 50 * MILLISECOND };

	trial.event = clock_event(10 * MILLISECOND);
	trial.emit = &OP(EMIT, .a = 7, .c = 8);
	run(&trial, DEFAULT_MAX_STACK);
	EXPECT_EQ(STACKWELL_END_MAX_STACK, trial.runtime_end);
	EXPECT_LE(trial.stats.longest_ns, DEFAULT_MAX_STACK * 1000ULL);

	/* With no frame to show for them, it spends all the operations that it may. */
	trial.emit = &OP(LOAD, .a = 7, .b = 7, .c = sizeof(u64));
	run(&trial, DEFAULT_MAX_STACK);
	EXPECT_EQ(STACKWELL_END_TIME_LIMIT, trial.runtime_end);
	EXPECT_LE(trial.stats.longest_ns, DEFAULT_MAX_STACK * 4000ULL);
}

/* Of the emulated machines, only this one has a PMU that interrupts. */
#if defined(__aarch64__)
#define SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

static void compute_under_perf(void)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 100 * MICROSECOND,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
	};
	int counter = (int)must(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0));

	rounds_per_second(compute, 50 * MILLISECOND);
	close(counter);
}

MODULE_TEST(deep_walks_on_a_pmu_event_leave_perfs_sample_rate_alone)
{
	struct trial trial = { .depth = 600000, .work = compute, .duration = 500 * MILLISECOND };
	long rate = read_number(SAMPLE_RATE);

	trial.event = software_event(PERF_COUNT_HW_CPU_CYCLES, 100 * MICROSECOND);
	trial.event.type = PERF_TYPE_HARDWARE;
	run(&trial, STACKWELL_MAX_STACK_LIMIT);
	EXPECT_GT(trial.longest_chain, trial.depth);
	EXPECT_GT(trial.stats.taken, 1000U);
	EXPECT_EQ(0U, trial.unplaced);
	EXPECT_EQ(rate, read_number(SAMPLE_RATE));

	/* The kernel is watching: 127 frames walked in the handler are enough. */
	trial = (struct trial){ .depth = 200, .work = compute_under_perf, .event = tick_event() };
	trial.duration = MILLISECOND;
	run(&trial, DEFAULT_MAX_STACK);
	EXPECT_GT(rate, read_number(SAMPLE_RATE));
}
#endif

TEST_HARNESS_MAIN
