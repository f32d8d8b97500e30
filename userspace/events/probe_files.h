/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the file that a probe names, as the target sees it. */
#ifndef EVENTS_PROBE_FILES_H
#define EVENTS_PROBE_FILES_H

#include "elf/file.h"
#include "events/target.h"

struct probe_file {
	int fd;
	Elf *elf;
	char *path; /* for the target */
	int process; /* its number in /proc, or 0 where the file is seen as we see it */
};

typedef VECTOR(struct probe_file) probe_files;

/*
 * @name is a path, or a short name such as libc. It can stand for several files, as in processes of
 * different containers. Returns 0, or -1 if there is none.
 */
int probe_files_find(probe_files *files, const char *name, const struct target *target);
void probe_files_close(probe_files *files);
/* Returns its split debug file, for elf_end(), or NULL. */
Elf *probe_file_open_debug(const struct probe_file *file);

#endif
