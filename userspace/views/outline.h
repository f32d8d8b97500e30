/* SPDX-License-Identifier: GPL-2.0 */
/* The lines of top: a snapshot's rows, and under them the callers or callees that were opened. */
#ifndef VIEWS_OUTLINE_H
#define VIEWS_OUTLINE_H

#include "profile/graph.h"
#include "views/columns.h"

enum opening {
	OPEN_BY_DEFAULT, /* closed, but for an only branch */
	CLOSED,
	OPEN_CALLERS,
	OPEN_CALLEES,
};

struct outline_line {
	u64 id; /* the same in every snapshot */
	const struct row *row;
	const struct view_frame *frame; /* NULL on the row's own line */
	u64 weight;
	u32 parent; /* the index of its line */
	u32 indent;
	enum opening direction; /* of the row; CLOSED if it is */
	bool is_open;
	bool is_end; /* nothing is under it */
};

/* The caller sets the members above the first blank line; the others begin as zero. */
struct outline {
	struct columns columns;
	enum row_order order;
	double percent_limit;
	bool folds;

	struct buffer search; /* only rows with this in them, in either case */
	struct map openings; /* from a line's id */
	struct tree tree;
	struct row_table table;
	struct graph graph;
	struct buffer summary;
	VECTOR(struct outline_line) lines;
};

static inline void outline_follow(struct outline *outline, const struct table_options *options)
{
	outline->columns = options->columns;
	outline->order = options->with_children ? ORDER_BY_CHILDREN : ORDER_BY_SELF;
	outline->percent_limit = options->percent_limit;
}

/* Copies the state of @profile. Until the next snapshot, that may go on changing. */
void outline_snapshot(struct outline *outline, struct profile *profile);
/* Makes the lines anew, after a snapshot or any change of order, search or openings. */
void outline_arrange(struct outline *outline);
void outline_set_opening(struct outline *outline, u64 id, enum opening opening);

#endif
