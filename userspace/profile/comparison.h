/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How the rows of two profiles differ, and how far they would by chance. Samples are taken to come
 * independently, which overstates the noise of a steady clock.
 */
#ifndef PROFILE_COMPARISON_H
#define PROFILE_COMPARISON_H

#include "profile/row_table.h"

/* In percent of the earlier total, or else in points of a share. */
struct change {
	double size;
	double noise; /* by chance, no row exceeds its own in 19 comparisons of 20 */
};

/* The caller sets the members above the first blank line. */
struct comparison {
	const struct profile *profile; /* its tallies have baselines */
	bool is_absolute; /* of weights, and not of each side's shares */
	bool with_children;

	struct row_table table; /* the largest growth first; of shares, the largest change */
	double deviations; /* how many standard deviations are noise */
};

void comparison_build(struct comparison *comparison, unsigned int keys);
/* @tally is that of a row, or the total. */
struct change comparison_change(const struct comparison *comparison, const struct tally *tally);

static inline const struct tally *compared_tally(const struct comparison *comparison,
						 const struct row *row)
{
	return comparison->with_children ? &row->children : &row->self;
}

static inline struct change row_change(const struct comparison *comparison, const struct row *row)
{
	return comparison_change(comparison, compared_tally(comparison, row));
}

static inline bool change_is_significant(struct change change)
{
	return change.size > change.noise || -change.size > change.noise;
}

#endif
