/* SPDX-License-Identifier: GPL-2.0 */
/* Which of a selection's recordings have to be read for its ranges of time, and in what order. */
#ifndef PROFILE_PLAN_H
#define PROFILE_PLAN_H

#include "profile/input.h"

/* All zeros is one that has not been made. */
struct plan {
	/* Never empty: where none is in range, one stays to say what they hold. */
	input_list inputs;
	size_t nr_found; /* with those that are passed over */
	time_ranges times; /* settled */
	bool is_series; /* some of the inputs are listed ones */
	/* Moments, which are 0 where nothing needed them: */
	struct time_span whole; /* from the first start to the last end */
	struct time_span selected; /* from the first to the last that both they and @times have */
	bool has_pipe; /* whose end is in neither */
};

/* For the selection's inputs, or else for @live, which it takes over. Returns 0 or -1. */
int plan_make(struct plan *plan, const struct selection *selection, struct reader *live);
/* Leaves it as if it had not been made. */
void plan_free(struct plan *plan);
/* If the ranges of time miss all the recordings, says so and returns true. */
bool plan_explain_miss(const struct plan *plan);

#endif
