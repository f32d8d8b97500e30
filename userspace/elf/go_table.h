/* SPDX-License-Identifier: GPL-2.0 */
/* The function table that Go's runtime needs, and that stripping therefore leaves. */
#ifndef ELF_GO_TABLE_H
#define ELF_GO_TABLE_H

#include "base/cursor.h"
#include "elf/file.h"
#include "elf/symbol_table.h"

struct go_table {
	struct cursor cursor;
	u32 version;
	size_t instruction_size;
	size_t word_size;
	size_t field_size; /* of an address or a place in the index */
	u64 count;
	u64 text; /* what addresses count from */
	u64 names;
	u64 index;
	u64 records;
};

#define GO_TOP_FRAME 1
#define GO_WRITES_SP 2

struct go_function {
	u64 start;
	u64 end;
	const char *name;
	size_t name_length;
	/* These are 0 before Go 1.18. */
	u64 frame_sizes; /* a place in the table */
	u8 flags;
};

/*
 * Returns false if @elf has no sound table. It lasts as long as @elf, and as @file, which is its
 * mapped bytes or empty. With those, megabytes need not be read for a few functions.
 */
bool go_table_open(struct go_table *go, Elf *elf, struct cursor file);
u64 go_table_start(struct go_table *go, u64 number);
/* Returns false if its record is damaged. */
bool go_table_function(const struct go_table *table, u64 number, struct go_function *function);

/*
 * These add the functions in the gaps of @table. They return false, and add none, if the Go
 * table is damaged. @text is where Go's code begins, for a table that does not say.
 */
bool go_table_add(struct symbol_table *table, const void *bytes, size_t size, u64 text);
bool go_table_add_file(struct symbol_table *table, Elf *elf);

#endif
