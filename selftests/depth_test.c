// SPDX-License-Identifier: GPL-2.0
/* Exact user chains, at every depth and around the limit. */
#include "lib/ladder.h"
#include "lib/test.h"

static void start_sampling(struct sampler *sampler, const struct ladder *ladder, u32 max_stack)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);

	config.max_stack = max_stack;
	if (ladder->depth > 10000)
		config.ring_size = 8 * MIB;
	sampler_attach(sampler, config, ladder->process.pid);
	/* The longer a walk, the fewer of them, so that the brake has no cause to act. */
	sampler_start(sampler, user_clock_event(2 * MILLISECOND + ladder->depth * MICROSECOND / 4));
}

FIXTURE(ladder){};

FIXTURE_VARIANT(ladder)
{
	u32 depth;
	u32 max_stack;
	int samples;
};

FIXTURE_VARIANT_ADD(ladder, 1){ 1, DEFAULT_MAX_STACK, 50 };
FIXTURE_VARIANT_ADD(ladder, 127){ 127, DEFAULT_MAX_STACK, 50 };
FIXTURE_VARIANT_ADD(ladder, 128){ 128, DEFAULT_MAX_STACK, 50 };
FIXTURE_VARIANT_ADD(ladder, 8200){ 8200, DEFAULT_MAX_STACK, 20 };
FIXTURE_VARIANT_ADD(ladder, 100000){ 100000, 131100, 5 };
FIXTURE_VARIANT_ADD(ladder, 655000){ 655000, 655360, 3 };

FIXTURE_SETUP(ladder)
{
	module_prepare();
}

FIXTURE_TEARDOWN(ladder)
{
}

/* The debug kernel is too slow to finish a very long walk, which is what the deadline is for. */
static void expect_right_up_to_the_deadline(const struct ladder *ladder, struct sampler *sampler)
{
	struct sample sample;

	do
		sampler_wait(sampler, &sample);
	while (!ladder_is_spinning(ladder, &sample) || sample.user_length < 10000 ||
	       sample.head.user_end == STACKWELL_END_UNREADABLE);
	ladder_check(ladder, &sample);
	require(sample.head.user_end == STACKWELL_END_WHOLE ||
		sample.head.user_end == STACKWELL_END_TIME_LIMIT);
}

TEST_F(ladder, has_its_known_chain)
{
	struct sampler sampler;
	struct ladder ladder;

	must(parameter_set("max_stack", variant->max_stack));
	ladder_start(&ladder, variant->depth);
	start_sampling(&sampler, &ladder, variant->max_stack);
	if (is_debug_kernel() && variant->depth > DEFAULT_MAX_STACK)
		expect_right_up_to_the_deadline(&ladder, &sampler);
	else
		ladder_expect_whole(&ladder, &sampler, variant->samples);
	sampler_finish(&sampler);
	subject_kill(&ladder.process);
}

/* The twigs vary, so one run has chains of @limit - 1, @limit and @limit + 1 frames. */
static void sample_around(u32 limit)
{
	int seen[3] = { 0 };
	struct sampler sampler;
	struct ladder ladder;
	struct sample sample;

	ladder_start(&ladder, limit - ladder_frames(0, LADDER_MAX_TWIGS - 1));
	start_sampling(&sampler, &ladder, limit);
	while (seen[0] < 3 || seen[1] < 3 || seen[2] < 3) {
		u32 length;

		ladder_wait(&ladder, &sampler, &sample);
		length = ladder_check(&ladder, &sample);
		if (length > limit)
			require(sample.head.user_end == STACKWELL_END_MAX_STACK &&
				sample.user_length == limit);
		else
			require(sample.head.user_end == STACKWELL_END_WHOLE);
		if (length + 1 >= limit)
			seen[length + 1 - limit]++;
	}
	sampler_finish(&sampler);
	subject_kill(&ladder.process);
}

MODULE_TEST(only_a_chain_longer_than_the_parameter_is_marked)
{
	must(parameter_set("max_stack", 300));
	sample_around(300);
}

MODULE_TEST(only_a_chain_longer_than_the_samplers_limit_is_marked)
{
	sample_around(127);
}

MODULE_TEST(the_sampled_address_counts_as_a_frame)
{
	struct ladder ladder;

	ladder_start(&ladder, 10);
	for (u32 limit = 0; limit <= 2; limit++) {
		struct sampler sampler;
		struct sample sample;

		must(parameter_set("max_stack", limit));
		start_sampling(&sampler, &ladder, limit);
		/* That takes the sample's address, even where it has no chain. */
		ladder_wait(&ladder, &sampler, &sample);
		ladder_check(&ladder, &sample);
		EXPECT_EQ(limit, sample.user_length);
		EXPECT_EQ(STACKWELL_END_MAX_STACK, sample.head.user_end);
		EXPECT_EQ(STACKWELL_END_ABSENT, sample.head.kernel_end);
		sampler_finish(&sampler);
	}
	subject_kill(&ladder.process);
}

MODULE_TEST(a_steady_stack_is_sent_as_its_changes)
{
	struct sampler sampler;
	struct ladder ladder;
	struct sample sample;
	int short_ones = 0;

	ladder_start(&ladder, 1000);
	start_sampling(&sampler, &ladder, DEFAULT_MAX_STACK);
	for (int i = 0; i < 40; i++) {
		ladder_wait(&ladder, &sampler, &sample);
		ladder_check(&ladder, &sample);
		short_ones += sample.head.nr_user <= LADDER_MAX_TWIGS + 2;
	}
	EXPECT_GT(short_ones, 20);
	sampler_finish(&sampler);
	subject_kill(&ladder.process);
}

TEST_HARNESS_MAIN
