/* SPDX-License-Identifier: GPL-2.0 */
/* A tree summed up by function, or by other keys: the rows of report, top and diff. */
#ifndef PROFILE_ROW_TABLE_H
#define PROFILE_ROW_TABLE_H

#include "profile/profile.h"

/* A key is one of these, or a GROUP_ bit that the tree was grouped by. */
#define KEY_DSO (1U << 5)
#define KEY_SYMBOL (1U << 6)
#define KEY_SRCLINE (1U << 7)
#define KEY_SYMOFF (1U << 9)
#define FRAME_KEYS (KEY_DSO | KEY_SYMBOL | KEY_SRCLINE | KEY_SYMOFF)
#define NR_KEYS 12

enum wait_figure {
	WAITS_COUNT,
	WAITS_MEDIAN,
	WAITS_P99,
	WAITS_MAX,
	NR_WAIT_FIGURES
};

/*
 * A sample is the Self of its last function. A wait is that of the function that waited: the last
 * of the user part outside the C library, or else the last of the kernel outside its scheduler.
 */
struct row {
	const struct view_frame *group;
	const struct view_frame *frame; /* one that it stands for; an approximate one, if any is */
	struct tally self;
	struct tally children; /* each sample once, however often its stack has the row */
	u32 last_entry; /* a list of the outermost nodes that belong to the row */
	u32 last_leaf; /* a list of those that count as its self */
	u32 nesting;
	bool is_wait_state;
	u64 waits[NR_WAIT_FIGURES]; /* see waits_measure_rows() */
};

struct node_link {
	u32 node;
	u32 previous; /* or 0 */
};

struct row_table {
	VECTOR(struct row) rows;
	VECTOR(struct node_link) links;
};

enum row_order {
	ORDER_BY_CHILDREN,
	ORDER_BY_SELF,
	ORDER_BY_NAME,
};

/*
 * @tree has the frames of @profile, whose selection says which of them make rows. It may be folded
 * or not: the rows are the same. Without @with_nodes, lists are empty.
 */
void row_table_build(struct row_table *table, const struct tree *tree,
		     const struct profile *profile, unsigned int keys, bool with_nodes);
void row_table_free(struct row_table *table);
void row_table_sort(struct row_table *table, enum row_order order);
/* The earliest interval first, and within one in @order. */
void row_table_sort_by_time(struct row_table *table, enum row_order order);
/* The largest figure first. */
void row_table_sort_by_waits(struct row_table *table, enum wait_figure figure);
/* An order of rows that does not depend on their weights. */
int row_compare_names(const struct row *a, const struct row *b);

static inline enum frame_detail detail_for_keys(unsigned int keys)
{
	return keys & KEY_SYMOFF ? DETAIL_ADDRESS : DETAIL_FUNCTION;
}

/* The name of the file that holds @frame; for a marker, which is in none, its own name. */
static inline const char *frame_dso(const struct view_frame *frame)
{
	return frame->kind >= FRAME_CUT ? frame->name : frame->dso;
}

#endif
