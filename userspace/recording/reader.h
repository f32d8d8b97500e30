/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a recording, from a file or from a pipe that is still being written, a batch at a time. */
#ifndef RECORDING_READER_H
#define RECORDING_READER_H

#include "recording/model.h"

/*
 * An epoch as far as it has been read, and its latest samples. The tables are indexed by
 * number, so entry 0 is unused and counted. They only grow until @starts_epoch is set again.
 * Every number in them is in range. All of it is valid until the next reader_next().
 */
struct batch {
	bool starts_epoch;
	const struct object *objects;
	u32 nr_objects;
	const struct location *locations;
	const struct function_name *names; /* of each location; all zeros where there is none */
	u32 nr_locations;
	const struct node *nodes;
	u32 nr_nodes;
	const struct thread *threads;
	u32 nr_threads;
	const struct sample *samples; /* in order of time */
	size_t nr_samples;
	struct losses losses;
};

/* When a recording was made, and what for. */
struct recording_extent {
	u64 start_time;
	u64 start_realtime;
	u64 end_time;
	enum purpose purpose;
};

struct reader;

/* These return NULL after reporting a failure. The path "-" is standard input. */
struct reader *reader_open(const char *path);
/* Takes over @fd; @name is for messages. */
struct reader *reader_open_fd(int fd, const char *name);
/* For a piece that is being written: its missing end costs no warning. */
void reader_expect_no_end(struct reader *reader);
void reader_close(struct reader *reader);

const struct recording_info *reader_info(const struct reader *reader);
/* Empty if the recording has none of that key. */
const char *recording_property(const struct recording_info *info, const char *key);
/*
 * Returns 1 with a batch, 0 at the end, or -1. Damage and a missing end cost a warning.
 *
 * Generated code comes named. Where an address had several names in turn, it is several
 * locations, and each sample's stack has those of its time.
 */
int reader_next(struct reader *reader, struct batch *batch);
/* When the recording ended; in one that has no end, the latest time read. */
u64 reader_end_time(const struct reader *reader);
/* With that for its end. */
struct recording_extent reader_extent(const struct reader *reader);
/*
 * Reads only the first chunk and the last of the file @fd, which it takes over, unless it has no
 * end. Returns false, and says nothing, if it is no recording.
 */
bool reader_survey(int fd, const char *name, struct recording_extent *extent);

#endif
