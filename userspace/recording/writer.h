/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes a recording to a file or a pipe. Nothing reaches it but in whole chunks. The first failure
 * is reported, and every later write repeats its -1 and errno. EPIPE alone is not reported.
 */
#ifndef RECORDING_WRITER_H
#define RECORDING_WRITER_H

#include "recording/model.h"

struct writer;

/* @fd stays the caller's; @name is for messages. Returns NULL after reporting a failure. */
struct writer *writer_create(int fd, const char *name, const struct recording_info *info);
/* Flushes, marks the recording complete, and frees @writer. Returns 0 or -1. */
int writer_finish(struct writer *writer, u64 end_time);

/* These return the number of an equal thing that the epoch already has, or add it. */
u32 writer_object(struct writer *writer, const struct object *object);
u32 writer_location(struct writer *writer, const struct location *location);
u32 writer_node(struct writer *writer, u32 parent, u32 location);
/*
 * Turns @count locations, each called by the one before, into their nodes under @parent. One that
 * is 0 becomes the node before it. Returns the last node.
 */
u32 writer_path(struct writer *writer, u32 parent, u32 *steps, size_t count);
u32 writer_thread(struct writer *writer, const struct thread *thread);

void writer_name(struct writer *writer, u32 location, const struct function_name *name);
/*
 * Names generated code from @since on, or for all time where that is 0, in the JIT object with
 * base @image. It holds for the epochs already written too: runtimes often write their maps last.
 */
void writer_jit_name(struct writer *writer, u64 image, u64 start, u64 size, u64 since,
		     const char *name);
/* Samples may come in any order of time. */
void writer_sample(struct writer *writer, const struct sample *sample);
void writer_losses(struct writer *writer, const struct losses *losses);

/* Writes what was added since the last flush. Name its locations first. Returns 0 or -1. */
int writer_flush(struct writer *writer);
/* Whether so much waits that a flush should come before its time. */
bool writer_wants_flush(const struct writer *writer);
/* Whether the epoch has reached its bound in time or in memory. */
bool writer_epoch_is_full(const struct writer *writer, u64 now);
/* Flushes, and forgets every number given out. Returns 0 or -1. */
int writer_next_epoch(struct writer *writer, u64 now);
u64 writer_bytes_written(const struct writer *writer);

#endif
