/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the split debug file of an ELF file. */
#ifndef SYMBOLS_DEBUG_FILE_H
#define SYMBOLS_DEBUG_FILE_H

#include <libelf.h>

/*
 * Looks on this machine, by build-id and by debuglink, for @elf, which was found at @path.
 * Returns a descriptor of a file that has been checked to belong to it, or -1.
 */
int debug_file_open_local(Elf *elf, const char *path);

#endif
