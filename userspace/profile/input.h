/* SPDX-License-Identifier: GPL-2.0 */
/* The files behind the words of -i, and what can be known of one without reading it all. */
#ifndef PROFILE_INPUT_H
#define PROFILE_INPUT_H

#include "profile/selection.h"
#include "recording/reader.h"

struct input {
	u64 order; /* first, for sort_by_address() */
	char *path; /* NULL for a live recording */
	/* It came from a folder or a pattern, so it may be gone by now, or unreadable. */
	bool is_listed;
	/* The moments in its name and in that of the piece before it, or 0: */
	u64 named_end;
	u64 previous_end;

	bool is_surveyed;
	bool is_known; /* the survey has found its extent */
	struct recording_extent extent;
	struct reader *reader; /* of a pipe, which a survey has to open; its end is unknown */
	int fd; /* of the piece being written, which may be renamed at any time; or -1 */
};

typedef VECTOR(struct input) input_list;

/* Adds the selection's inputs, each series of pieces in order. Returns 0 or -1. */
int inputs_list(input_list *inputs, const struct selection *selection);
/* Sets @is_known and the extent, if it can. Only a pipe can make it fail, and return -1. */
int input_survey(struct input *input);
/* Sets *@reader, which is NULL if a listed input cannot be read. Returns 0 or -1. */
int input_open(struct input *input, struct reader **reader);
/* Whether the known @input has the same bytes as @other, as far as its own go. */
bool input_is_copy_of(const struct input *input, const struct input *other);
void input_deinit(struct input *input);

/* Whether @path is a file or a folder, and no pipe. */
bool can_be_read_again(const char *path);
/* Whether it is there, or is "-", and cannot be read again. */
bool is_pipe(const char *path);
bool is_recording(const char *path);

static inline struct time_anchor input_anchor(const struct input *input)
{
	return anchor_of(input->extent.start_time, input->extent.start_realtime);
}

/* Of a known one. */
static inline struct time_span input_moments(const struct input *input)
{
	struct time_anchor start = input_anchor(input);

	return (struct time_span){ start.moment, moment_of(start, input->extent.end_time) };
}

#endif
