/* SPDX-License-Identifier: GPL-2.0 */
/* Runs ladder-bare, and judges its samples against the chain that it is known to have. */
#ifndef SELFTESTS_LADDER_H
#define SELFTESTS_LADDER_H

#include "lib/program.h"
#include "lib/sampler.h"
#include "lib/subject.h"

#define LADDER_MAX_TWIGS 8

struct ladder {
	struct subject process;
	u32 depth;
	u64 page_moves; /* on the whole machine, before it started */
	struct function spin, twig_left, twig_right, work, rungs[3], main, start;
};

/* The length of the whole chain: spin, twigs, work, rungs, main and _start. */
static inline u32 ladder_frames(u32 depth, u32 twigs)
{
	return depth + twigs + 4;
}

/*
 * Returns once the program is mapped. It runs until it is killed, on the caller's CPU and only
 * while the caller waits: on an emulator's other CPU it would take half of the test's time.
 */
void ladder_start(struct ladder *ladder, u32 depth);
/* For any copy of the program, which runs wherever it likes. */
void ladder_start_from(struct ladder *ladder, const char *path, u32 depth);

/* At a function's ends the frame pointer may be its caller's, so only these are judged. */
bool ladder_is_spinning(const struct ladder *ladder, const struct sample *sample);
/* Requires the user frames to be the true chain's, as far as they go. Returns its length. */
u32 ladder_check_frames(const struct ladder *ladder, const struct sample *sample);
/* Also requires that they all are there if the chain is marked whole, and only then. */
u32 ladder_check(const struct ladder *ladder, const struct sample *sample);

/* Waits for a sample in spin's loop that neither the brake nor a moving page has cut. */
void ladder_wait(const struct ladder *ladder, struct sampler *sampler, struct sample *sample);
/* Requires the next @count of those to be whole and right. */
void ladder_expect_whole(const struct ladder *ladder, struct sampler *sampler, int count);

#endif
