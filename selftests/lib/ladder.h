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
	struct function spin, twig_left, twig_right, work, rungs[3], main, start;
};

/* The length of the whole chain: spin, twigs, work, rungs, main and _start. */
static inline u32 ladder_frames(u32 depth, u32 twigs)
{
	return depth + twigs + 4;
}

/* Returns once the program is mapped. It runs until it is killed. */
void ladder_start(struct ladder *ladder, u32 depth);
/* The same, for a copy of the program. */
void ladder_start_from(struct ladder *ladder, const char *path, u32 depth);

/* At a function's ends the frame pointer may be its caller's, so only these are judged. */
bool ladder_is_spinning(const struct ladder *ladder, const struct sample *sample);
/* Requires the user frames to be the true chain's, as far as they go. Returns its length. */
u32 ladder_check_frames(const struct ladder *ladder, const struct sample *sample);
/* Also requires that they all are there if the chain is marked whole, and only then. */
u32 ladder_check(const struct ladder *ladder, const struct sample *sample);

/* Waits for a sample in spin's loop that the brake has left alone. */
void ladder_wait(const struct ladder *ladder, struct sampler *sampler, struct sample *sample);
/* Requires the next @count of those to be whole and right. */
void ladder_expect_whole(const struct ladder *ladder, struct sampler *sampler, int count);

#endif
