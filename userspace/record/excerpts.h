/* SPDX-License-Identifier: GPL-2.0 */
/*
 * In a worker: code whose offsets under the module's id are not those of its ELF file. That file
 * lies within another, or the code has been moved to anonymous memory.
 */
#ifndef RECORD_EXCERPTS_H
#define RECORD_EXCERPTS_H

#include "device/spaces.h"
#include "elf/file.h"
#include "elf/inner_file.h"
#include "unwind/compile.h"

/* One code segment. */
struct excerpt {
	u64 start; /* under the id */
	u64 size;
	u64 offset; /* of @start in the ELF file */
	u64 elf_at; /* where that begins in the id's file */
	char name[INNER_FILE_NAME_SIZE]; /* as inner_file_name() gives it, or empty */
};

struct excerpts {
	VECTOR(struct excerpt) list;
};

/* The ELF file that the last table came from. All zeros is none. */
struct excerpt_source {
	struct compiler *compiler;
	struct excerpts all;
};

/* These fill an empty @found with those in the table @index of @fd, and return that table. */
struct table *excerpts_of_inner_files(struct excerpt_source *source, int fd, u32 index,
				      struct excerpts *found);
/* @source has been opened. */
struct table *excerpts_of_moved_code(struct excerpt_source *source, u32 index,
				     struct excerpts *found);
/* Of moved code likewise: reads the TABLE_SPAN bytes that the table is for, as far as it can. */
void excerpts_read(const struct excerpt_source *source, int fd, u32 index, u8 *to);

/* It has no excerpts if the process of @origin turns out to have other code under the @id. */
void excerpt_source_open_moved(struct excerpt_source *source, int fd, const char *path,
			       const struct sampler *sampler, u32 id, const struct origin *origin);
void excerpt_source_close(struct excerpt_source *source);
/* Returns NULL if no excerpt has that @offset in the file. */
const struct excerpt *excerpts_find(const struct excerpts *excerpts, u64 offset);

#endif
