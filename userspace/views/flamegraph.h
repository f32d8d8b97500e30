/* SPDX-License-Identifier: GPL-2.0 */
/* A flame graph: one HTML file that needs nothing else. Its script and style are in page/. */
#ifndef VIEWS_FLAMEGRAPH_H
#define VIEWS_FLAMEGRAPH_H

#include "profile/profile.h"
#include "views/output.h"

struct flamegraph_options {
	const char *title; /* or NULL, for the recorded command */
	const char *description; /* clean lines; an empty one begins another column */
	bool is_differential; /* the tallies have baselines */
};

/* The page has the tree both as it is and folded. Folds the tree of @profile. */
void flamegraph_write(const struct flamegraph_options *options, struct profile *profile,
		      struct output *output);

#endif
