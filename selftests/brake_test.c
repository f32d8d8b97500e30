// SPDX-License-Identifier: GPL-2.0
/* max_cpu_percent. Walks here take longer than the period, so without it nothing else would run. */
#include "lib/ladder.h"
#include "lib/test.h"

#define PERIOD (500 * MICROSECOND)

/* A chain that is cut short cannot be remembered, so each walk costs as much as the first. */
static void start_overload(struct sampler *sampler, struct ladder *ladder)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);

	config.ring_size = MIB;
	ladder_start(ladder, DEFAULT_MAX_STACK + 100);
	sampler_attach(sampler, config, ladder->process.pid);
	sampler_start(sampler, user_clock_event(PERIOD));
}

static void wait_for_the_brake(const struct ladder *ladder, struct sampler *sampler,
			       struct sample *sample)
{
	do
		sampler_wait(sampler, sample);
	while (!ladder_is_spinning(ladder, sample) ||
	       sample->head.user_end != STACKWELL_END_BUDGET);
}

MODULE_TEST(a_braked_sample_keeps_its_thread_address_and_weight)
{
	struct sampler sampler;
	struct ladder ladder;
	struct sample sample;

	start_overload(&sampler, &ladder);
	must(parameter_set("max_cpu_percent", 5));
	wait_for_the_brake(&ladder, &sampler, &sample);
	ladder_check(&ladder, &sample);
	EXPECT_EQ((u32)ladder.process.pid, sample.head.tid);
	EXPECT_EQ(user_clock_event(PERIOD).period, sample.head.weight);

	/* It lets go again, and the next chain is right. */
	must(parameter_set("max_cpu_percent", 100));
	sampler_drain(&sampler);
	ladder_wait(&ladder, &sampler, &sample);
	ladder_check(&ladder, &sample);
	EXPECT_EQ((u32)DEFAULT_MAX_STACK, sample.user_length);
	sampler_finish(&sampler);
	subject_kill(&ladder.process);
}

MODULE_TEST(time_in_the_module_stays_within_the_share)
{
	const u64 percent = 5, nr_cpus = sysconf(_SC_NPROCESSORS_ONLN);
	struct stackwell_stats before, after;
	struct sampler sampler;
	struct ladder ladder;
	struct sample sample;
	u64 start, elapsed;

	must(parameter_set("max_cpu_percent", (long)percent));
	start_overload(&sampler, &ladder);
	wait_for_the_brake(&ladder, &sampler, &sample);
	start = now();
	before = sampler_stats(&sampler);
	while (now() < start + SECOND) {
		sleep_for(20 * MILLISECOND);
		sampler_drain(&sampler);
	}
	after = sampler_finish(&sampler);
	elapsed = now() - start;
	EXPECT_GT(after.busy_ns, before.busy_ns);
	/* A walk that has begun finishes, so each CPU may be one walk over. */
	EXPECT_LE(after.busy_ns - before.busy_ns,
		  nr_cpus * (elapsed * percent / 100 + after.longest_ns));
	subject_kill(&ladder.process);
}

/* perf never throttles a software event with a period of 1. */
MODULE_TEST(a_flood_of_events_is_all_accounted_for)
{
	struct stackwell_stats stats;
	struct sampler sampler;
	u64 ticks = 0;

	must(parameter_set("max_cpu_percent", 1));
	sampler_attach(&sampler, default_config(STACKWELL_SCOPE_TASKS), getpid());
	sampler_start(&sampler, tick_event());
	while (!sampler_stats(&sampler).lost[STACKWELL_LOST_BUDGET]) {
		tick(100);
		ticks += 100;
		sampler_drain(&sampler);
	}
	stats = sampler_finish(&sampler);
	EXPECT_EQ(ticks, stats.taken);
	EXPECT_GT(stats.delivered, 0U);
}

TEST_HARNESS_MAIN
