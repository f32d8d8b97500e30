/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the split debug file of an ELF file. These return a descriptor, or -1. */
#ifndef SYMBOLS_DEBUG_FILE_H
#define SYMBOLS_DEBUG_FILE_H

#include "symbols/elf_file.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/*
 * Looks on this machine, by build-id and by debuglink, for @elf, which was found at @path.
 * The file has been checked to belong to it.
 */
int debug_file_open_local(Elf *elf, const char *path);
/* The same under the directory @root, as safe_open() takes it, with @dir for SYSTEM_DEBUG_DIR. */
int debug_file_open_under(int root, const char *dir, Elf *elf, const char *path);
/* Opens @dir/.build-id/xx/yyyy@suffix, if it really has that id. */
int debug_file_open_by_id(int root, const char *dir, const struct build_id *id, const char *suffix);
/* Opens @path, if it is an ELF file with that id. */
int debug_file_open_matching(int root, const char *path, const struct build_id *id);

#endif
