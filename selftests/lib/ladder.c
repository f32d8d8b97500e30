// SPDX-License-Identifier: GPL-2.0
#include "lib/ladder.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

struct launch {
	const char *path;
	u32 depth;
};

static void become_ladder(void *argument)
{
	const struct launch *launch = argument;
	struct rlimit stack;

	must(getrlimit(RLIMIT_STACK, &stack));
	stack.rlim_cur = 512 * MIB;
	must(setrlimit(RLIMIT_STACK, &stack));
	must(execl(launch->path, "ladder", text("%u", launch->depth), "1000000000000", NULL));
}

/* A page cannot be read while the kernel moves it. These count the beginnings of that. */
static u64 count_page_moves(void)
{
	const char *const names[] = { "\nthp_collapse_alloc ", "\ncompact_isolated ",
				      "\nnuma_pte_updates " };
	char *counters = read_file("/proc/vmstat", NULL);
	u64 sum = 0;

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const char *line = strstr(counters, names[i]);

		sum += line ? strtoull(line + strlen(names[i]), NULL, 10) : 0;
	}
	free(counters);
	return sum;
}

void ladder_start_from(struct ladder *ladder, const char *path, u32 depth)
{
	struct launch launch = { path, depth };

	*ladder = (struct ladder){
		.depth = depth,
		.page_moves = count_page_moves(),
		.spin = find_function(path, "spin"),
		.twig_left = find_function(path, "twig_left"),
		.twig_right = find_function(path, "twig_right"),
		.work = find_function(path, "work"),
		.rungs = { find_function(path, "rung_a"), find_function(path, "rung_b"),
			   find_function(path, "rung_c") },
		.main = find_function(path, "main"),
		.start = find_function(path, "_start"),
	};
	subject_fork(&ladder->process, become_ladder, &launch);
	subject_await_exec(&ladder->process);
	while (!count_lines_with(text("/proc/%d/maps", ladder->process.pid), "/libc.so"))
		sleep_for(MILLISECOND);
}

void ladder_start(struct ladder *ladder, u32 depth)
{
	run_on_cpu(sched_getcpu());
	ladder_start_from(ladder, sibling_path("ladder-bare"), depth);
	must(setpriority(PRIO_PROCESS, ladder->process.pid, 19));
}

bool ladder_is_spinning(const struct ladder *ladder, const struct sample *sample)
{
	u64 size = ladder->spin.end - ladder->spin.start;
	struct function loop = { ladder->spin.start + size / 4, ladder->spin.end - size / 5 };

	return sample->head.pid == (u32)ladder->process.pid &&
	       sample->head.flags & STACKWELL_SAMPLE_USER && function_has(&loop, sample->head.ip);
}

static u32 count_twigs(const struct ladder *ladder, const struct sample *sample)
{
	u32 next = 1;

	while (next < sample->user_length &&
	       (function_has(&ladder->twig_left, user_frame(sample, next)) ||
		function_has(&ladder->twig_right, user_frame(sample, next))))
		next++;
	return next - 1;
}

static const struct function *function_above_twigs(const struct ladder *ladder, u32 height)
{
	if (!height)
		return &ladder->work;
	if (height <= ladder->depth)
		return &ladder->rungs[(ladder->depth - height) % 3];
	return height == ladder->depth + 1 ? &ladder->main : &ladder->start;
}

u32 ladder_check_frames(const struct ladder *ladder, const struct sample *sample)
{
	u32 twigs = count_twigs(ladder, sample), length = ladder_frames(ladder->depth, twigs);
	u32 file = STACKWELL_FRAME_FILE(sample->head.ip);

	require(twigs <= LADDER_MAX_TWIGS && sample->user_length <= length);
	if (sample->user_length)
		require(user_frame(sample, 0) == sample->head.ip);
	if (sample->user_length > twigs + 1)
		require(function_has(&ladder->twig_left, user_frame(sample, twigs)));

	for (u32 i = twigs + 1; i < sample->user_length; i++) {
		u64 frame = user_frame(sample, i);

		if (!function_has(function_above_twigs(ladder, i - twigs - 1), frame) ||
		    STACKWELL_FRAME_FILE(frame) != file)
			fail("frame %u of %u is wrong: %#llx", i, sample->user_length, frame);
	}
	return length;
}

u32 ladder_check(const struct ladder *ladder, const struct sample *sample)
{
	u32 length = ladder_check_frames(ladder, sample);

	if ((sample->head.user_end == STACKWELL_END_WHOLE) != (sample->user_length == length))
		fail("%u frames of %u have the end reason %u", sample->user_length, length,
		     sample->head.user_end);
	return length;
}

static bool was_cut_by_chance(const struct ladder *ladder, const struct sample *sample)
{
	if (sample->head.user_end == STACKWELL_END_UNREADABLE)
		return count_page_moves() != ladder->page_moves;
	return was_cut_for_time(sample);
}

void ladder_wait(const struct ladder *ladder, struct sampler *sampler, struct sample *sample)
{
	for (;;) {
		sampler_wait(sampler, sample);
		if (!ladder_is_spinning(ladder, sample))
			continue;
		if (!was_cut_by_chance(ladder, sample))
			return;
		ladder_check_frames(ladder, sample);
	}
}

void ladder_expect_whole(const struct ladder *ladder, struct sampler *sampler, int count)
{
	struct sample sample;

	while (count--) {
		ladder_wait(ladder, sampler, &sample);
		ladder_check(ladder, &sample);
		if (sample.head.user_end != STACKWELL_END_WHOLE)
			fail("a chain ends after %u frames, for reason %u", sample.user_length,
			     sample.head.user_end);
	}
}
