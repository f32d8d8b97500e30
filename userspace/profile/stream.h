/* SPDX-License-Identifier: GPL-2.0 */
/* The selected samples of one recording after another, a batch at a time. */
#ifndef PROFILE_STREAM_H
#define PROFILE_STREAM_H

#include "profile/epoch_frames.h"
#include "profile/plan.h"
#include "profile/summary.h"

/* A machine, from when it was started. */
struct boot {
	const char *host;
	u64 moment;
};

struct stream {
	/* For the caller to read: */
	struct epoch_frames epoch; /* with the latest batch's tables */
	VECTOR(struct sample) samples; /* those of the batch that are selected */
	struct summary summary; /* of all batches so far */
	VECTOR(const char *) event_names; /* of the recording being read; clean */
	struct plan plan;
	size_t input; /* the index in the plan of the one being read */
	struct reader *reader;
	struct time_anchor anchor;
	time_spans times;
	u32 boot; /* the same for the pieces that share their tids and addresses */

	/* For the caller to set: unless --event names one, take all events, not only the first. */
	bool takes_all_events;
	/* For the caller to set: what to call in place of reader_next(), or NULL. */
	int (*read)(void *context, struct reader *reader, struct batch *batch);
	void *read_context;

	u32 event; /* the number of summary.event in this recording */
	bool has_begun;
	VECTOR(bool) threads; /* whether each is selected */
	VECTOR(struct boot) boots;
};

/* These return 0 or -1. @selection and @table outlive it. */
int stream_init(struct stream *stream, const struct selection *selection, struct frame_table *table,
		enum frame_detail detail);
/* Reads the pipe @fd, which it takes over, for a selection that has no inputs. */
int stream_attach(struct stream *stream, int fd);
/* Opens the first input now, and not at stream_next(), so that a bad one is known early. */
int stream_open(struct stream *stream);
/* After its end, begins again with the inputs and the times that the selection has now. */
void stream_restart(struct stream *stream);

/* Returns 1 with a batch, which may have no samples; 0 at the end; or -1. */
int stream_next(struct stream *stream);
const struct thread *stream_thread(const struct stream *stream, u32 number);
/* Where nothing was selected, says why on standard error. */
void stream_explain_emptiness(const struct stream *stream);
/* Says on standard error which events were left out, unless --event chose. */
void stream_note_other_events(const struct stream *stream);

static inline const struct input *stream_input(const struct stream *stream)
{
	return &stream->plan.inputs.items[stream->input];
}

#endif
