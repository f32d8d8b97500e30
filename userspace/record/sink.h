/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The owner of the writer. It numbers and names what samples refer to, and begins epochs. Those
 * numbers hold for as long as @epoch stays the same.
 */
#ifndef RECORD_SINK_H
#define RECORD_SINK_H

#include "record/catalog.h"
#include "recording/writer.h"
#include "symbols/kernel/names.h"
#include "symbols/nameless.h"

struct numbered_function {
	u32 object;
	u32 name;
};

struct sink {
	struct writer *writer; /* NULL between recordings */
	struct kernel_names *kernel;
	struct images *images;
	struct file_names own_vdso;
	u32 epoch; /* counts through all recordings, from 1 */
	u32 last_location; /* a higher one is new, and has no name yet */
	struct map objects; /* their numbers in this epoch */
	struct intern_set program_names; /* of functions, in this epoch */
	u64 names_wait_ns; /* at a flush, for those of generated code */
	bool has_guessed_java;
	struct nameless nameless;
	u64 finished_bytes; /* in earlier recordings */
};

void sink_init(struct sink *sink, struct kernel_names *kernel, struct images *images);

/* These return 0 or -1. @fd stays the caller's; @name is for messages. */
int sink_open(struct sink *sink, int fd, const char *name, const struct recording_info *info);
int sink_flush(struct sink *sink);
int sink_next_epoch(struct sink *sink, u64 now); /* right after a flush */
int sink_close(struct sink *sink, u64 end_time);

/* Whether so much waits that a flush should come before its time. */
bool sink_wants_flush(const struct sink *sink);
/* Of the recording that is open, if one is. */
u64 sink_bytes_written(const struct sink *sink);

/* These return a location. @time is the sample's. */
u32 sink_user_location(struct sink *sink, const struct code_address *code, bool is_return);
u32 sink_kernel_location(struct sink *sink, u64 address, bool is_return, u64 time);
/* @known is all zeros, or as a call for the same function and marks in this epoch has left it. */
u32 sink_program_location(struct sink *sink, const struct program_function *function, u32 line,
			  struct numbered_function *known);
/* For code that an interpreter has generated. */
u32 sink_stand_in(struct sink *sink, const char *name);
/* For where frames are missing. */
u32 sink_gap(struct sink *sink);
/* For a lock: a location named for the variable that it is in, or 0. */
u32 sink_user_variable(struct sink *sink, const struct code_address *data, u64 code_offset,
		       const struct symbol_table *variables);
u32 sink_kernel_variable(struct sink *sink, u64 address);

#endif
