/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Names the generated code of one run of a program. Only the sampled addresses are kept, and the
 * runtime's files are searched again for them, so that neither memory nor the recording grows
 * with code that never ran.
 */
#ifndef SYMBOLS_JIT_PROCESS_H
#define SYMBOLS_JIT_PROCESS_H

#include "base/types.h"

struct jit_process;

/* Where names go. */
struct jit_output {
	/* The name holds from @since on, or for all time where that is 0. */
	void (*add)(void *context, u64 image, u64 start, u64 size, u64 since, const char *name);
	void *context;
	u32 edition; /* not 0; when it changes, code that is sampled again is named again */
};

/* @recording_began is in nanoseconds since 1970, and @sampled_at on CLOCK_MONOTONIC. */
struct jit_process *jit_process_create(int pid, u64 image, u64 recording_began, u64 sampled_at);
void jit_process_destroy(struct jit_process *process);
/* Takes over @fd, a jitdump that the process mapped from @path. If @fd is -1, opens @path. */
void jit_process_add_jitdump(struct jit_process *process, int fd, const char *path);
/* For one whose sampled addresses are not all known: its last search gives all names. */
void jit_process_take_all(struct jit_process *process);
/* Call once an edition for each sampled address. */
void jit_process_add_address(struct jit_process *process, u64 address);
/* Gives the names that @output lacks. @last: no more will be written to the files in time. */
void jit_process_update(struct jit_process *process, const struct jit_output *output, bool last);
/* The bytes that grow with what is sampled. */
size_t jit_process_size(const struct jit_process *process);
/* Brings that to at most @size. No name is lost, but the recording may get needless ones. */
void jit_process_shrink(struct jit_process *process, size_t size);

enum jit_naming {
	JIT_NOT_SAMPLED,
	JIT_NO_NAMES, /* neither a map nor a jitdump was found */
	JIT_MANY_UNNAMED,
	JIT_NAMED,
};

enum jit_naming jit_process_naming(const struct jit_process *process);

#endif
