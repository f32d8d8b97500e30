/* SPDX-License-Identifier: GPL-2.0 */
/* What views need to know of the epoch being read, worked out once for each location and node. */
#ifndef PROFILE_EPOCH_FRAMES_H
#define PROFILE_EPOCH_FRAMES_H

#include "profile/frames.h"
#include "profile/selection.h"
#include "recording/reader.h"

/* What makes two frames the same. Source lines, where they are asked for, always count. */
enum frame_detail {
	DETAIL_FUNCTION, /* the name, and that of the file that holds the code */
	DETAIL_NAME, /* the name alone, and whether it is the kernel's */
	DETAIL_ADDRESS,
};

typedef VECTOR(u32) frame_list;

/* The other states are the kinds of samples. */
#define STATE_THROTTLED STACKWELL_KIND_COUNT
#define WOKEN_BY "woken by"

struct location_frames {
	u32 plain; /* its only frame, unless it has lines or inline frames; or 0 */
	u32 first; /* otherwise, of its frames in epoch_frames.sourced_pool */
	u32 count; /* 0 until it is needed */
	bool is_hidden;
	u8 matches;
};

/* The caller sets the members above the first blank line; the others begin as zero. */
struct epoch_frames {
	const struct selection *selection;
	struct frame_table *table;
	struct resolver *resolver;
	enum frame_detail detail;

	struct batch batch;
	VECTOR(u32) objects; /* the frame table's number for each of the batch's */
	VECTOR(struct location_frames) locations;
	VECTOR(u32) depths; /* of each node */
	VECTOR(u8) matches; /* of each node and its callers, if the selection has patterns */
	u32 cut_frames[256];
	u32 state_frames[STATE_THROTTLED + 1];
	u32 woken_by_frame;
	struct map waker_frames; /* by this epoch's thread */

	/* The locations with lines or inline frames, of every epoch so far. */
	struct intern_set sourced;
	VECTOR(u32) sourced_first; /* in @sourced_pool */
	frame_list sourced_pool;
	VECTOR(u64) key;
};

void epoch_frames_free(struct epoch_frames *epoch);
/* Call with each batch, before asking about its samples. */
void epoch_frames_update(struct epoch_frames *epoch, const struct batch *batch);
/*
 * Points @frames to those of @location, innermost first, until the next call. Returns how many,
 * maybe 0.
 */
u32 epoch_frames_at(struct epoch_frames *epoch, u32 location, const u32 **frames);
/* The frame that stands for @end, or 0 where no frames are missing. */
u32 epoch_frames_cut(struct epoch_frames *epoch, u8 end);
/* The frame that @sample has beyond its leaf, or 0. */
u32 epoch_frames_state(struct epoch_frames *epoch, const struct sample *sample, enum show show);
/* Whether the file @path is the C library, or a part of that. */
bool is_c_library(const char *path);
/* The two frames between a wait and the stack of its @waker: "[woken by]", and whose that is. */
void epoch_frames_waker(struct epoch_frames *epoch, const struct waker *waker, u32 frames[2]);
/* How many addresses @sample has. */
u32 epoch_frames_depth(const struct epoch_frames *epoch, const struct sample *sample);
/* Sets @list to the frames of @sample from the leaf, with the marks of cuts, within --max-stack. */
void epoch_frames_list(struct epoch_frames *epoch, const struct sample *sample, frame_list *list);

#endif
