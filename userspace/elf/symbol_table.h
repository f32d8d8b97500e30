/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of one file, by address. All zeros is an empty table. */
#ifndef ELF_SYMBOL_TABLE_H
#define ELF_SYMBOL_TABLE_H

#include "elf/span.h"

struct symbol_table {
	struct spans spans; /* flat; a value is a place in @names, or 0 for no name */
	VECTOR(char) names;
};

struct symbol {
	const char *name; /* NULL where only the bounds are known */
	u64 start;
};

/* Longer names are cut. */
#define MAX_NAME_LENGTH 16383

/* Stores @length bytes of @name and then @suffix. Returns a span's value; 0 if there is no room. */
u32 symbol_table_add_name(struct symbol_table *table, const char *name, size_t length,
			  const char *suffix);
bool symbol_table_find(const struct symbol_table *table, u64 address, struct symbol *symbol);
/* Gives back the room for growth. */
void symbol_table_trim(struct symbol_table *table);
void symbol_table_free(struct symbol_table *table);

static inline bool symbol_table_has_names(const struct symbol_table *table)
{
	return table->names.count;
}

/* How well a symbol's kind speaks for its address, from worst to best. */
enum standing {
	STANDING_LABEL,
	STANDING_LOCAL,
	STANDING_OLD_VERSION,
	STANDING_WEAK,
	STANDING_GLOBAL,
};

/* Of two names for one address: whether @name is the one that programmers know it by. */
bool is_better_alias(const char *name, enum standing standing, const char *other,
		     enum standing other_standing);

#endif
