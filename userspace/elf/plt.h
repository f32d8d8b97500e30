/* SPDX-License-Identifier: GPL-2.0 */
/* Names the stubs through which a file calls functions of other files. */
#ifndef ELF_PLT_H
#define ELF_PLT_H

#include "elf/file.h"
#include "elf/symbol_table.h"

/* Adds "name@plt" in the gaps of @table. @indirect has @elf's own indirect functions. */
void plt_add_stubs(struct symbol_table *table, Elf *elf, const struct symbol_table *indirect);
/*
 * Some linkers give stubs symbols. If the *@length bytes at @name are such a one, returns the
 * function's name within it and sets *@length; otherwise NULL.
 */
const char *plt_target_in_name(const char *name, size_t *length);

#endif
