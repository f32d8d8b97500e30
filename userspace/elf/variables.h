/* SPDX-License-Identifier: GPL-2.0 */
/* The global variables of an ELF file, which name the locks in them. */
#ifndef ELF_VARIABLES_H
#define ELF_VARIABLES_H

#include "elf/symbol_table.h"

/* Fills the empty @table, by virtual address. @fd may be -1. */
void variables_read(struct symbol_table *table, int fd);

#endif
