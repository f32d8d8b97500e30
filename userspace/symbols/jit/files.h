/* SPDX-License-Identifier: GPL-2.0 */
/* The two kinds of file in which runtimes name the code that they generate. */
#ifndef SYMBOLS_JIT_FILES_H
#define SYMBOLS_JIT_FILES_H

#include "base/buffer.h"

/* No more of a file is read: a sparse one of any size costs its author nothing. */
#define MAX_JIT_FILE_SIZE (2ULL << 30)

struct jit_entry {
	u64 start;
	u64 size; /* not 0, and the end does not wrap */
	u64 time; /* CLOCK_MONOTONIC, or 0 where the file does not tell */
	u64 number; /* of the line or record, from 1 */
	const char *name; /* not empty; valid during the call */
	bool is_unfinished; /* a last line with no end, whose name may be cut short */
};

struct jit_visitor {
	/* Whether to visit this code. Most was never sampled, and its name need not be read. */
	bool (*wants)(void *context, u64 start, u64 size);
	void (*visit)(void *context, const struct jit_entry *entry);
	void *context;
};

/*
 * These read the whole file, which may still be growing, in order. They return 0, or the number
 * of the first line or record that is damaged.
 */
u64 perf_map_read(int fd, const struct jit_visitor *visitor);
u64 jitdump_read(int fd, const struct jit_visitor *visitor);

/* How far the unwinding records of a jitdump have been read. All zeros is its start. */
struct unwinding_progress {
	u64 next; /* the place of a record */
	bool is_needed; /* some function has been described that keeps no frame pointer */
};

/* Goes on to the file's end. From the first such function on, adds each load to @compiled. */
void jitdump_compile(int fd, unsigned int isa, struct unwinding_progress *progress,
		     struct buffer *compiled);

#endif
