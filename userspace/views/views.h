/* SPDX-License-Identifier: GPL-2.0 */
/* The ways to show a profile, each in the file of its name. An @output has been opened. */
#ifndef VIEWS_VIEWS_H
#define VIEWS_VIEWS_H

#include "profile/activity.h"
#include "profile/comparison.h"
#include "profile/feed.h"
#include "profile/timeline.h"
#include "profile/waits.h"
#include "symbols/nameless.h"
#include "views/callgraph.h"
#include "views/columns.h"

/*
 * The table of Children and Self, with its call graphs. @profile is grouped by the keys of the
 * columns. Folds its tree, if there are graphs and the selection allows it. The owners of @waits
 * are its nodes.
 */
void report_write(const struct table_options *options, const struct graph_options *graph,
		  struct profile *profile, struct waits *waits, struct output *output);
/* The line that comes before all tables for programs. */
void report_write_titles(const struct table_options *options, const struct summary *summary,
			 struct output *output);
/* The few rows of @table with the most Self, each with its main callers. */
void hottest_write(const struct table_options *options, const struct row_table *table,
		   const struct graph *graph, struct output *output);
/* Self, with a level for each key. */
void hierarchy_write(const struct table_options *options, struct profile *profile,
		     struct output *output);
/* The longest of @waits, each with its time, its thread and its stack. */
void longest_write(const struct waits *waits, struct profile *profile, struct output *output);
/* The stack that ends at @node, from its leaf, a frame to a line after @margin spaces. */
void stack_write(const struct tree *tree, const struct frame_table *frames, u32 node, int margin,
		 struct output *output);
/*
 * report's table on the whole screen, while the profile grows. Runs until the user quits, or, with
 * @ends_with_feed, until the feed ends. Returns 0 or -1.
 */
int top_run(struct feed *feed, const struct table_options *options, u64 delay_ns,
	    bool ends_with_feed);
/* The same as plain text, again after each delay, until the feed or the output ends. 0 or -1. */
int top_print(struct feed *feed, const struct table_options *options, u64 delay_ns, u64 max_rows,
	      struct output *output);
/* What grew and what shrank. */
void diff_write(const struct table_options *options, const struct comparison *comparison,
		struct output *output);
/*
 * Whether the total or a row grew beyond the noise, and by more than @limit percent. If so, says
 * which on standard error.
 */
bool diff_exceeds(const struct table_options *options, const struct comparison *comparison,
		  double limit);

/* The parts of dump's layout, as `perf script -F` has them. */
enum dump_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_IP = 1 << 7,
	FIELD_SYM = 1 << 8,
	FIELD_SYMOFF = 1 << 9,
	FIELD_DSO = 1 << 10,
	FIELD_TRACE = 1 << 11,
	FIELD_SRCLINE = 1 << 12,
	FIELD_CGROUP = 1 << 13,
};

#define DEFAULT_FIELDS (FIELD_SRCLINE - 1)

struct dump_options {
	unsigned int fields;
	bool with_header; /* of each recording, before its samples */
};

/*
 * Each sample with its stack, in the layout of `perf script`, until @stream or the output ends.
 * It has DETAIL_ADDRESS. Each batch is flushed, except that the waits of a file are first put in
 * order of time. Returns 0, or -1 if reading failed.
 */
int dump_write(const struct dump_options *options, struct stream *stream, struct output *output);

/* Lines of "comm;root;...;leaf COUNT": samples for --show cpu, and microseconds for the rest. */
void folded_write(struct profile *profile, struct output *output);
/* Adds the label of @frame so that it stays one frame of such a line. */
void folded_add_frame(struct buffer *line, const struct view_frame *frame);
/*
 * One HTML file that needs nothing else, with the tree both as it is and folded; it is left
 * folded. @title may be NULL, for what was recorded. @sides is NULL unless the tallies have
 * baselines: then it describes the two recordings in clean lines, with an empty one between, and
 * @by_shares says what the colours compare at first. @activity is NULL for a page without a
 * timeline.
 */
void flamegraph_write(struct profile *profile, const struct activity *activity, const char *title,
		      const char *sides, bool by_shares, struct output *output);
/* Adds @title, or where that is NULL what was recorded, clean. @profile is grouped by comm. */
void flamegraph_add_title(struct profile *profile, const char *title, struct buffer *text);
/* A flame graph as a picture, with no script. */
void svg_write(struct profile *profile, const char *title, struct output *output);
/*
 * A perf.data, and beside the output's file a folder of the files that name its addresses.
 * @profile is grouped by thread. Returns 0 or -1.
 */
int perf_data_write(struct profile *profile, struct timeline *timeline, struct output *output);
/*
 * pprof's profile.proto, without the gzip. @profile has DETAIL_ADDRESS and is grouped by thread and
 * cgroup. @for_store spells types, labels and recursion as Pyroscope needs them.
 */
void pprof_write(struct profile *profile, bool for_store, struct output *output);
/* The Firefox Profiler's processed format. @profile is grouped by thread. Empties @timeline. */
void firefox_write(struct profile *profile, struct timeline *timeline, struct output *output);

/* What header_add_batch() has described. It begins as zeros. */
struct header {
	size_t nr_inputs;
	struct map listed; /* the objects of the latest one */
	struct nameless nameless; /* likewise */
	u32 nr_counted; /* of its epoch's locations */
};

/* Adds what the recording being read says of its machine and settings. */
void header_add_settings(const struct stream *stream, struct buffer *text);
/* Adds that, and its files. Call it with each batch. */
void header_add_batch(struct header *header, struct stream *stream, struct buffer *text);
/* Call it after the last batch. */
void header_finish(struct header *header, struct buffer *text);

#endif
