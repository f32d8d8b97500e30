/* SPDX-License-Identifier: GPL-2.0 */
/* The function table that Go's runtime needs, and that stripping therefore leaves. */
#ifndef SYMBOLS_GO_TABLE_H
#define SYMBOLS_GO_TABLE_H

#include "symbols/elf_file.h"
#include "symbols/symbol_table.h"

/*
 * These add the functions in the gaps of @table. They return false, and add none, if the Go
 * table is damaged. @text is where Go's code begins, for a table that does not say.
 */
bool go_table_add(struct symbol_table *table, const void *bytes, size_t size, u64 text);
bool go_table_add_file(struct symbol_table *table, Elf *elf);

#endif
