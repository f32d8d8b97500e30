/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A profile in the terms that pprof and OTLP share. A location is a frame with those that were
 * inlined into it, and a mapping is a range of addresses that stands for an object.
 */
#ifndef VIEWS_LOCATIONS_H
#define VIEWS_LOCATIONS_H

#include "profile/profile.h"

/* It covers the locations so far. */
struct export_mapping {
	u64 start;
	u64 limit; /* 0 while no location is in it */
	u64 file_offset;
	bool has_names; /* other than those of stubs, which even a stripped file has */
	bool has_lines;
	bool has_inlines;
};

struct locations {
	const struct profile *profile;
	/* A location is a stack of this tree: inlined frames, and then the one that holds them. */
	struct tree paths;
	u32 *plain; /* of each frame, where nothing is inlined into it */
	struct export_mapping *mappings; /* of each object */
};

/* @profile has DETAIL_ADDRESS, and gets no more frames. */
void locations_init(struct locations *locations, const struct profile *profile);
/*
 * Returns the location that begins at *@node, and moves that on to its caller. They count from 1.
 */
u32 locations_take(struct locations *locations, u32 *node);
/* Adds a location's frames to @frames, and returns the first, into which the rest were inlined. */
const struct view_frame *locations_frames(const struct locations *locations, u32 location,
					  frame_list *frames);
/* Within its object's mapping, or 0 if it has no object. */
u64 locations_address(const struct locations *locations, const struct view_frame *frame);

/* What the linker calls a frame's function. Empty where a reader would spoil the name with it. */
const char *frame_system_name(const struct view_frame *frame);
/*
 * A frame's name, but for folded recursion "sort xN" or "(a > b) xN". A store adds up profiles by
 * their names, and the counts differ from one to the next.
 */
const char *frame_lasting_name(struct frame_table *frames, const struct view_frame *frame);
/*
 * What the samples weigh: "cpu", "off-cpu", "cycles:u". @for_store spells it "cycles_u". To free.
 */
char *summary_value_type(const struct summary *summary, bool for_store);

/* Its path, or empty where the recording has none. */
static inline const char *group_cgroup(const struct view_frame *group)
{
	return strcmp(group->cgroup, UNKNOWN_CGROUP) ? group->cgroup : "";
}

static inline const char *summary_value_unit(const struct summary *summary)
{
	return summary->in_nanoseconds ? "nanoseconds" : "count";
}

/* The mean weight of a sample, or 1 for waits, of which all are recorded. */
static inline u64 summary_period(const struct summary *summary)
{
	return summary->show == SHOW_CPU && summary->samples ? summary->weight / summary->samples :
							       1;
}

#endif
