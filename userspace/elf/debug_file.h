/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the split debug file of an ELF file, and checks that it belongs to it. These return a
 * descriptor, or -1.
 */
#ifndef ELF_DEBUG_FILE_H
#define ELF_DEBUG_FILE_H

#include "elf/file.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

struct debug_search {
	int root; /* as safe_open() takes it */
	const char *dir; /* such as SYSTEM_DEBUG_DIR */
	Elf *program; /* whose code it must describe, since files can share a build-id; or NULL */
	char *refused; /* out: the first file in a right place that was the wrong one; free it */
};

/* Looks on this machine, by build-id and by debuglink, for @elf, which was found at @path. */
int debug_file_open_local(Elf *elf, const char *path);
/*
 * Looks by debuglink, which is a file's own, and then by build-id, under the root and in the folder
 * of @search.
 */
int debug_file_open(struct debug_search *search, Elf *elf, const char *path);
/* Opens DIR/.build-id/xx/yyyy@suffix, if it really has that id. */
int debug_file_open_by_id(struct debug_search *search, const struct build_id *id,
			  const char *suffix);
/* Opens @path, if it is an ELF file with that id. */
int debug_file_open_matching(struct debug_search *search, const char *path,
			     const struct build_id *id);
/* Says that @search->refused is not for the file at @path. */
void debug_search_warn(const struct debug_search *search, const char *path);

#endif
