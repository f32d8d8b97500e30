/* SPDX-License-Identifier: GPL-2.0 */
/* Opens debug information for libdw, with only the sections that names and lines need. */
#ifndef SYMBOLS_DEBUG_DWARF_FILE_H
#define SYMBOLS_DEBUG_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "base/alloc.h"

struct dwarf_file {
	Dwarf *dwarf; /* NULL if there is none, or it is damaged */
	VECTOR(void *) buffers;
};

/* @elf comes from elf_file_map(), and must outlive @file. */
void dwarf_file_open(struct dwarf_file *file, Elf *elf);
void dwarf_file_close(struct dwarf_file *file);
bool elf_has_dwarf(Elf *elf);

#endif
