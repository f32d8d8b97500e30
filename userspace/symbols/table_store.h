/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps symbol tables within a bound on memory. Those past it go to a nameless temporary file,
 * since the files that they came from may be gone when a name is needed.
 */
#ifndef SYMBOLS_TABLE_STORE_H
#define SYMBOLS_TABLE_STORE_H

#include "elf/symbol_table.h"

struct table_store;
struct stored_table;

struct table_store *table_store_create(size_t memory_limit);
/* Remove its tables first. */
void table_store_destroy(struct table_store *store);

/* Takes the contents of @table. */
struct stored_table *table_store_add(struct table_store *store, struct symbol_table *table);
void table_store_remove(struct table_store *store, struct stored_table *stored);
/* The name is valid until the next call. */
bool table_store_find(struct table_store *store, const struct stored_table *stored, u64 address,
		      struct symbol *symbol);

#endif
