/* SPDX-License-Identifier: GPL-2.0 */
/* What is kept of a mapped file to name its code, so that the file itself may go. */
#ifndef SYMBOLS_FILE_NAMES_H
#define SYMBOLS_FILE_NAMES_H

#include "elf/file.h"
#include "elf/symbol_table.h"
#include "recording/model.h"

/* All zeros stands for a file that is not ELF, or could not be read. */
struct file_names {
	struct build_id id;
	struct code_segments code;
	struct symbol_table symbols; /* by virtual address */
};

/*
 * Fills the empty @names, and warns of damage. @fd may be -1. @pid, or 0, is a process that maps
 * the file, under whose root its debug file may lie. Returns the file with what has been read of
 * it, for elf_end(); or NULL.
 */
Elf *file_names_read(struct file_names *names, int fd, const char *path, int pid);
void file_names_free(struct file_names *names);
bool file_names_equal(const struct file_names *a, const struct file_names *b);
/* What turns the offsets of the code around @offset into addresses. Each segment has its own. */
u64 file_names_base(const struct file_names *names, u64 offset);
/* The name in @symbols at @offset, where @base is as above. */
bool file_names_find(const struct symbol_table *symbols, u64 base, u64 offset,
		     struct function_name *name);

/* @path without " (deleted)", so that a file has one name whenever it was met. To be freed. */
char *name_when_mapped(const char *path);
/* These return a descriptor of a copy, or -1: of some bytes, and of this process's vDSO. */
int file_of_bytes(const void *bytes, size_t size);
int open_own_vdso(void);

#endif
