// SPDX-License-Identifier: GPL-2.0
/* Rings that fill, wrap and stall, and samplers side by side. */
#include <poll.h>
#include <sys/mman.h>

#include "lib/ladder.h"
#include "lib/mappings.h"
#include "lib/test.h"

static void attach_with_ring(struct sampler *sampler, pid_t pid, u64 ring_size)
{
	struct stackwell_config config = default_config(STACKWELL_SCOPE_TASKS);

	config.ring_size = ring_size;
	sampler_attach(sampler, config, pid);
}

/* Stays on one CPU, and returns its ring. */
static struct ring *sample_own_ticks(struct sampler *sampler, u64 ring_size)
{
	run_on_cpu(0);
	attach_with_ring(sampler, getpid(), ring_size);
	sampler_start(sampler, tick_event());
	return &sampler->rings[0];
}

static u64 lost_to_full_ring(const struct sampler *sampler)
{
	return sampler_stats(sampler).lost[STACKWELL_LOST_RING_FULL];
}

MODULE_TEST(a_full_ring_counts_what_it_cannot_take)
{
	int ticks = (int)(page_size() / sizeof(struct stackwell_sample)) + 10;
	struct stackwell_stats stats;
	struct sampler sampler;

	sample_own_ticks(&sampler, page_size());
	tick(ticks);
	EXPECT_GE(lost_to_full_ring(&sampler), 10U);
	EXPECT_GT(sampler_drain(&sampler), 0U);
	tick(3);
	EXPECT_EQ(3U, sampler_drain(&sampler));
	stats = sampler_finish(&sampler);
	EXPECT_EQ(ticks + 3U, stats.taken);
	EXPECT_EQ(stats_lost(&stats), stats.lost[STACKWELL_LOST_RING_FULL]);
}

MODULE_TEST(chains_are_right_after_every_stall)
{
	struct sampler sampler;
	struct ladder ladder;

	ladder_start(&ladder, 200);
	attach_with_ring(&sampler, ladder.process.pid, page_size());
	sampler_start(&sampler, user_clock_event(MILLISECOND));
	for (int stall = 0; stall < 3; stall++) {
		u64 lost = lost_to_full_ring(&sampler), delivered;

		while (lost_to_full_ring(&sampler) < lost + 5)
			sleep_for(5 * MILLISECOND);
		delivered = sampler_stats(&sampler).delivered;
		while (sampler.received < delivered + 10)
			ladder_expect_whole(&ladder, &sampler, 1);
	}
	sampler_finish(&sampler);
	subject_kill(&ladder.process);
}

static volatile int sink;

static __attribute__((noinline, noipa)) void tick_at_depth(int depth)
{
	depth ? tick_at_depth(depth - 1) : tick(1);
	sink++;
}

/* The depths differ, so a change that builds on a chain that was lost gives a wrong length. */
MODULE_TEST(a_lost_chain_is_never_built_on)
{
	struct function climber = find_function(own_path(), "tick_at_depth");
	u64 seed = 1, lost = 0;
	struct sampler sampler;
	int depths[4096] = { 0 }, sent = 0, checked = 0, shortfall = -1;

	sample_own_ticks(&sampler, page_size());
	while (lost < 40) {
		struct sample sample;

		require(sent < (int)COUNT_OF(depths));
		depths[sent] = 2 + (int)random_below(&seed, 200);
		tick_at_depth(depths[sent]);
		if (lost_to_full_ring(&sampler) == lost) {
			sent++;
			continue;
		}
		if (++lost % 4)
			continue;
		while (sampler_read(&sampler, &sample)) {
			int depth = depths[checked++], frames = 0;

			for (u32 i = 0; i < sample.user_length; i++)
				frames += function_has(&climber, user_frame(&sample, i));
			/* libc may hide the frames next to it, but always as many. */
			if (checked == 1)
				shortfall = depth + 1 - frames;
			ASSERT_TRUE(shortfall == 0 || shortfall == 1);
			ASSERT_EQ(depth + 1 - shortfall, frames);
		}
	}
	EXPECT_EQ(sent, checked);
	sampler_finish(&sampler);
}

MODULE_TEST(a_chain_larger_than_the_ring_is_counted_lost)
{
	struct sampler sampler;
	struct sample sample;
	u64 cut = 0;

	sample_own_ticks(&sampler, page_size());
	for (;; cut++) {
		bool has_come = false;

		tick_at_depth((int)(page_size() / sizeof(u64)) + 10);
		while (!lost_to_full_ring(&sampler) && !has_come)
			has_come = sampler_read(&sampler, &sample);
		if (!has_come)
			break;
		/* An emulated ppc64 may return to the program before it takes the walk's interrupt.
		 */
		ASSERT_EQ(STACKWELL_END_UNDER_LOCK, sample.head.user_end);
	}
	EXPECT_EQ(1U, lost_to_full_ring(&sampler));
	tick(1);
	EXPECT_EQ(cut + 1, sampler_finish(&sampler).delivered);
}

MODULE_TEST(the_data_can_be_mapped_twice_in_a_row)
{
	struct sampler sampler;
	struct ring *ring = sample_own_ticks(&sampler, page_size());
	const u8 *pages = mmap(NULL, 3 * page_size(), PROT_READ, MAP_SHARED, sampler.fd, 0);

	ASSERT_NE(MAP_FAILED, (void *)pages);
	tick(3);
	EXPECT_FALSE(is_zero(ring->data, page_size()));
	EXPECT_EQ(0, memcmp(ring->data, pages + page_size(), page_size()));
	EXPECT_EQ(0, memcmp(ring->data, pages + 2 * page_size(), page_size()));
}

MODULE_TEST(a_new_ring_is_zero)
{
	struct sampler sampler;
	struct ring *ring = sample_own_ticks(&sampler, 64 * KIB);

	EXPECT_TRUE(is_zero(ring->control, page_size() + ring->size));
}

static void poll_once(void *sampler)
{
	struct pollfd device = { .fd = ((struct sampler *)sampler)->fd, .events = POLLIN };

	subject_report(0);
	require(poll(&device, 1, -1) == 1 && device.revents == POLLIN);
}

MODULE_TEST(poll_wakes_at_a_quarter)
{
	struct sampler sampler;
	struct ring *ring = sample_own_ticks(&sampler, 4 * page_size());
	struct pollfd device = { .fd = sampler.fd, .events = POLLIN };
	struct subject sleeper;

	subject_fork(&sleeper, poll_once, &sampler);
	subject_await(&sleeper);
	while (ring->control->head < ring->size / 4) {
		ASSERT_EQ(0, poll(&device, 1, 0));
		tick(1);
	}
	EXPECT_EQ(1, poll(&device, 1, 0));
	subject_join(&sleeper);
	sampler_drain(&sampler);
	EXPECT_EQ(0, poll(&device, 1, 0));
}

MODULE_TEST(samplers_do_not_disturb_each_other)
{
	struct stackwell_config shallow_config = default_config(STACKWELL_SCOPE_TASKS);
	struct sampler first, second, shallow, stalled;
	struct ladder one, other;
	struct sample sample;

	/* On one CPU they share the module's buffers too. */
	run_on_cpu(0);
	ladder_start(&one, 100);
	ladder_start(&other, 251);
	shallow_config.max_stack = 20;
	attach_with_ring(&first, one.process.pid, 256 * KIB);
	attach_with_ring(&second, other.process.pid, 256 * KIB);
	attach_with_ring(&stalled, one.process.pid, page_size());
	sampler_attach(&shallow, shallow_config, one.process.pid);
	sampler_start(&first, user_clock_event(3 * MILLISECOND));
	sampler_start(&second, user_clock_event(4 * MILLISECOND));
	sampler_start(&stalled, user_clock_event(3 * MILLISECOND));
	sampler_start(&shallow, user_clock_event(5 * MILLISECOND));

	ladder_expect_whole(&one, &first, 20);
	ladder_expect_whole(&other, &second, 20);
	ladder_wait(&one, &shallow, &sample);
	ladder_check(&one, &sample);
	EXPECT_EQ(20U, sample.user_length);
	sampler_close(&shallow);
	sampler_finish(&stalled);
	sampler_drain(&first);
	ladder_expect_whole(&one, &first, 10);
	EXPECT_EQ(0U, sampler_finish(&first).lost[STACKWELL_LOST_RING_FULL]);
	sampler_finish(&second);
}

static void tick_at_own_depth(void *depth)
{
	for (;;) {
		subject_pause(0);
		tick_at_depth(*(int *)depth);
	}
}

MODULE_TEST(more_processes_than_slots_keep_their_own_chains)
{
	struct subject climbers[STACKWELL_NR_SLOTS + 4];
	struct sampler sampler;
	struct sample sample;
	u32 shallowest = 0;

	run_on_cpu(0);
	for (int i = 0; i < (int)COUNT_OF(climbers); i++) {
		subject_fork(&climbers[i], tick_at_own_depth, &(int){ i + 2 });
		subject_await(&climbers[i]);
	}
	sampler_open(&sampler, default_config(STACKWELL_SCOPE_CPUS));
	for (size_t i = 0; i < COUNT_OF(climbers); i++)
		must(space_make(&sampler, climbers[i].pid, &(struct space){ 0 }));
	sampler_start(&sampler, tick_event());
	for (u32 turn = 0; turn < 2 * COUNT_OF(climbers); turn++) {
		u32 i = turn % COUNT_OF(climbers);

		subject_step(&climbers[i]);
		do
			sampler_wait(&sampler, &sample);
		while (sample.head.pid != (u32)climbers[i].pid);
		if (!turn)
			shallowest = sample.user_length;
		ASSERT_EQ(shallowest + i, sample.user_length);
	}
	sampler_finish(&sampler);
}

TEST_HARNESS_MAIN
