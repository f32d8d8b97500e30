/* SPDX-License-Identifier: GPL-2.0 */
/* The columns that name a table's rows, as --sort chose them. */
#ifndef VIEWS_COLUMNS_H
#define VIEWS_COLUMNS_H

#include "profile/row_table.h"

#define COLOUR_HOT "\033[31m"
#define COLOUR_WARM "\033[32m"
#define COLOUR_COLD "\033[34m"
#define COLOUR_END "\033[m"

/* The shares from which perf colours a percentage. */
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

/* All zeros is a table without columns. */
struct columns {
	unsigned int keys; /* all of those in @order */
	unsigned int order[NR_KEYS];
	size_t widths[NR_KEYS];
	size_t count;
	bool has_full_paths;
	bool offers_time; /* for the caller to set */
	bool is_by_overhead, is_by_time; /* whichever --sort names first */
	struct buffer traits; /* their keys, with a space between two */
};

/* What report, diff and top have in common. */
struct table_options {
	struct columns columns;
	const char *separator; /* for programs; NULL for people */
	double percent_limit; /* of a row's share; in diff, of its change */
	bool with_children; /* rows count with what they call, not by themselves */
	bool with_counts; /* report adds a column for the number of samples */
	bool is_quiet; /* report has no lines of comment */
	bool is_nested; /* report has a level for each key */
	bool is_by_waits; /* report sorts by @wait_order */
	enum wait_figure wait_order;
};

/* Adds the keys in @text. Returns 0 or -1. */
int columns_parse(struct columns *columns, const char *text);
/* Takes @fallback where --sort was not given, and makes --lines and the key srcline agree. */
void columns_finish(struct columns *columns, const char *fallback, struct selection *selection);
/* Widens the columns for @row. */
void columns_fit(struct columns *columns, const struct row *row);
/* Adds the cells of @row, or the headings where it is NULL, each after two spaces. */
void columns_add(const struct columns *columns, const struct row *row, struct buffer *text);
/* Adds one of those, bare. Returns its width. */
size_t columns_add_cell(const struct columns *columns, size_t index, const struct row *row,
			struct buffer *text);
/*
 * For programs: adds a line of @figures, each of which ends with a tab, and of the cells of @row,
 * or the names of the keys where that is NULL. Empties @figures.
 */
void table_add_fields(const struct table_options *options, struct buffer *figures,
		      const struct row *row, struct buffer *text);

/* Adds " (inlined)" or the like, if @frame is. */
void add_inlining(struct buffer *text, const struct view_frame *frame);
/* Adds the label of a frame in a call graph of a tree that was grouped by @keys. */
void add_graph_label(struct buffer *text, const struct view_frame *frame, unsigned int keys);
/* Adds @share in @width columns, coloured by its heat if @has_colour. */
void add_share(struct buffer *text, int width, double share, bool has_colour);
void add_duration(struct buffer *text, int width, u64 ns);
/* Adds "2026-12-25 08:00:00 UTC", for nanoseconds since 1970. */
void add_date(struct buffer *text, u64 ns);
int parse_percent(const char *what, const char *text, double *value);

#endif
