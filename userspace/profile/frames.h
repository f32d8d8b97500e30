/* SPDX-License-Identifier: GPL-2.0 */
/* The frames that views show, numbered from 1. Equal frames have the same number. */
#ifndef PROFILE_FRAMES_H
#define PROFILE_FRAMES_H

#include "base/intern.h"
#include "base/text.h"
#include "recording/model.h"

enum frame_kind {
	FRAME_USER,
	FRAME_KERNEL,
	FRAME_JIT,
	FRAME_PYTHON,
	FRAME_RUBY,
	FRAME_JAVA,
	FRAME_JAVASCRIPT,
	FRAME_CUT, /* stands where frames are missing */
	FRAME_STATE, /* at the leaf: how the thread waited, or that it ran a guest */
	FRAME_GROUP, /* at the root: whose stack it is */
};

enum inlining {
	NOT_INLINED,
	INLINED, /* into its caller */
	INLINED_NEARBY, /* that is known only of an instruction near the sampled one */
};

/* What a frame is to a wait. */
enum wait_role {
	ROLE_WAITER,
	ROLE_MEANS, /* the C library or the scheduler, through which others wait */
	ROLE_STATE, /* how the thread waited */
};

#define APPROXIMATE_MARK " (approximate)"

/* Folded recursion is a series of these. Cycles nest. */
struct pattern_item {
	u32 frame; /* or one of the two below */
	u32 min; /* times in a row: of the frame, or of the cycle that the item closes */
	u32 max;
};

#define PATTERN_OPEN ((u32)-1)
#define PATTERN_CLOSE ((u32)-2)

/* The strings are clean (see text_add_clean()), and equal ones are the same pointer. */
struct view_frame {
	const char *name; /* of a group, the comm */
	const char *label; /* the name, with the source line or the counts where there are any */
	const char *dso; /* without its directory; may be empty */
	const char *file; /* or NULL */
	u32 line;
	u8 kind;
	u8 inlining;
	bool is_named;
	bool is_return;

	/* With DETAIL_ADDRESS: */
	u64 address; /* as location.offset */
	u64 offset; /* into the function */
	const char *symbol; /* in a group, its threads' full name, or NULL */
	u32 object; /* or 0 */

	/* In a group, those of these that tell groups apart: */
	u32 pid;
	u32 tid;
	u32 cpu;
	const char *traits; /* the values, with spaces between; or NULL */
	const char *cgroup;
	const char *time; /* when its interval begins */
	u64 interval;

	/* In folded recursion: */
	const struct pattern_item *pattern;
	u32 nr_items;
	u32 shape; /* the same for recursions that differ in counts alone */
} __attribute__((packed, aligned(sizeof(void *))));

/* A program, a library, the kernel or a kernel module. */
struct view_object {
	const char *path;
	const char *dso;
	const char *build_id; /* in hexadecimal; may be empty */
	size_t kind; /* enum object_kind; this wide, so that there is no padding */
};

/* All zeros is an empty one. What it returns stays in place. */
struct frame_table {
	struct intern_set frames;
	struct intern_set objects;
	struct intern_set strings; /* and patterns */
	bool has_full_paths; /* of source files, in labels */
	VECTOR(u8) roles; /* of each frame, as far as one was set */
	struct buffer scratch;
};

/* The table's own copy of @string, cleaned. */
const char *frames_string(struct frame_table *table, const char *string);
/* The strings of @frame are the table's; the label is filled in. */
u32 frames_add(struct frame_table *table, struct view_frame *frame);
/* A frame that is no code: "[@name]". */
u32 frames_add_marker(struct frame_table *table, enum frame_kind kind, const char *name);
/* The frame that stands for folded recursion. */
u32 frames_add_pattern(struct frame_table *table, const struct pattern_item *items, u32 count);
/* Of two frames of one shape, the frame whose ranges of counts take in both. */
u32 frames_widen(struct frame_table *table, u32 first, u32 second);
/* A role does not tell frames apart. */
void frames_set_role(struct frame_table *table, u32 number, enum wait_role role);
u32 frames_add_object(struct frame_table *table, const struct object *object);

/* Widens the counts of @items to take in those of @other. Returns whether any changed. */
bool pattern_widen(struct pattern_item *items, const struct pattern_item *other, u32 count);
/* Adds " x3" or " x3-7", or nothing for once. */
void pattern_add_count(struct buffer *text, const struct pattern_item *item);

/* Except in Java, its name ends with its source file, in parentheses, unless it has none. */
static inline bool frame_is_programs(const struct view_frame *frame)
{
	return frame->kind >= FRAME_PYTHON && frame->kind <= FRAME_JAVASCRIPT;
}

static inline const char *group_thread_name(const struct view_frame *group)
{
	return group->symbol ?: group->name;
}

static inline bool pattern_is_frame(const struct pattern_item *item)
{
	return item->frame < PATTERN_CLOSE;
}

/* One more than the highest number. */
static inline u32 frames_limit(const struct frame_table *table)
{
	return table->frames.strings.count + 1;
}

static inline const struct view_frame *frames_get(const struct frame_table *table, u32 number)
{
	return (const void *)table->frames.strings.items[number - 1].bytes;
}

static inline u32 frames_shape(const struct frame_table *table, u32 number)
{
	return frames_get(table, number)->shape ?: number;
}

static inline enum wait_role frames_role(const struct frame_table *table, u32 number)
{
	return number < table->roles.count ? table->roles.items[number] : ROLE_WAITER;
}

static inline const struct view_object *frames_object(const struct frame_table *table, u32 number)
{
	return (const void *)table->objects.strings.items[number - 1].bytes;
}

#endif
