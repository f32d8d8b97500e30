/* SPDX-License-Identifier: GPL-2.0 */
/* What grew and what shrank between two profiles, as shares of each one's total. */
#ifndef VIEWS_DIFF_H
#define VIEWS_DIFF_H

#include "views/columns.h"
#include "views/output.h"

struct diff_options {
	struct columns columns;
	double percent_limit; /* of the change */
	bool with_children;
};

/* The tallies of @profile have baselines. */
void diff_write(const struct diff_options *options, struct profile *profile, struct output *output);

#endif
