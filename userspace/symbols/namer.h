/* SPDX-License-Identifier: GPL-2.0 */
/* While recording: turns sampled addresses into the writer's locations, and names them. */
#ifndef SYMBOLS_NAMER_H
#define SYMBOLS_NAMER_H

#include "elf/symbol_table.h"
#include "recording/writer.h"

struct namer;
/* Something that code addresses lie in: a file, the vDSO, or one program run's generated code. */
struct code_source;

struct namer_options {
	bool kernel; /* kernel addresses will come: read their symbols now, not while sampling */
	const char *kallsyms; /* or NULL */
	const char *vmlinux; /* or NULL */
};

struct namer *namer_create(const struct namer_options *options);
void namer_destroy(struct namer *namer);

/* The calls that follow are about a sample of @time, on CLOCK_MONOTONIC. */
void namer_set_time(struct namer *namer, u64 time);

/*
 * Reads what it needs at once, and keeps neither @fd nor a mapping of it, so that a long
 * recording blocks no unmount. @fd is -1 for a file that could not be opened. @pid, or 0, is a
 * process that maps it, under whose root its debug file may lie. Never NULL.
 */
struct code_source *namer_add_file(struct namer *namer, int fd, const char *path, int pid,
				   bool is_vdso);
/* @image is unique to this run of a program. The process may be gone already. Never NULL. */
struct code_source *namer_add_process(struct namer *namer, int pid, u64 image);
/* The process has mapped the jitdump @path. Takes over @fd, which is that file or -1. */
void namer_add_jitdump(struct code_source *process, int fd, const char *path);
/* No more addresses will come for @source. Those that came still get their names. */
void namer_drop(struct namer *namer, struct code_source *source);

/* These return a location of @writer's current epoch. With no @source, an unknown one. */
u32 namer_location(struct namer *namer, struct writer *writer, struct code_source *source,
		   u64 offset, bool is_return);
u32 namer_kernel_location(struct namer *namer, struct writer *writer, u64 address, bool is_return);
/* Whether a kernel @address has the same location at all times of an epoch. */
bool namer_kernel_is_fixed(const struct namer *namer, u64 address);
/* For a lock: a location named for the kernel variable at @address, or 0. */
u32 namer_kernel_variable(struct namer *namer, struct writer *writer, u64 address);
/* The same for one of a file's @variables, which lies @distance past its code at @offset. */
u32 namer_file_variable(struct namer *namer, struct writer *writer, struct code_source *source,
			const struct symbol_table *variables, u64 offset, u64 distance);

/* Call before each flush of @writer. @last: the file ends here, so look once more for maps. */
void namer_flush(struct namer *namer, struct writer *writer, bool last);
/* Call when the writer begins an epoch, or is replaced: its numbers no longer hold. */
void namer_next_epoch(struct namer *namer);
/* Prints what would give more names, such as a runtime's flag. */
void namer_print_hints(const struct namer *namer);

#endif
