/* SPDX-License-Identifier: GPL-2.0 */
/* Opens debug information for libdw, with only the sections that names and lines need. */
#ifndef SYMBOLS_DEBUG_DWARF_FILE_H
#define SYMBOLS_DEBUG_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "base/types.h"

/* @elf comes from elf_file_map(), and is never ended. Returns NULL for none, or damage. */
Dwarf *dwarf_file_open(Elf *elf);
bool elf_has_dwarf(Elf *elf);

#endif
