// SPDX-License-Identifier: GPL-2.0
#include "elf/symbol_table.h"

#include <string.h>

/* A small file can give a million symbols the same long name. */
#define MAX_NAMES_SIZE (1U << 30)

u32 symbol_table_add_name(struct symbol_table *table, const char *name, size_t length,
			  const char *suffix)
{
	size_t place = MAX(table->names.count, 1);
	size_t suffix_size = strlen(suffix) + 1;

	if (!length || place > MAX_NAMES_SIZE)
		return 0;
	length = MIN(length, MAX_NAME_LENGTH + 1 - suffix_size);
	vector_reserve(&table->names, place + length + suffix_size);
	table->names.items[0] = '\0';
	memcpy(mempcpy(table->names.items + place, name, length), suffix, suffix_size);
	table->names.count = place + length + suffix_size;
	return place;
}

bool symbol_table_find(const struct symbol_table *table, u64 address, struct symbol *symbol)
{
	const struct span *span = spans_find(&table->spans, address);

	if (!span)
		return false;
	symbol->name = span->value ? table->names.items + span->value : NULL;
	symbol->start = span->start - span->lead;
	return true;
}

void symbol_table_trim(struct symbol_table *table)
{
	vector_trim(&table->spans.list);
	vector_trim(&table->names);
}

void symbol_table_free(struct symbol_table *table)
{
	vector_free(&table->spans.list);
	vector_free(&table->names);
}

bool is_better_alias(const char *name, enum standing standing, const char *other,
		     enum standing other_standing)
{
	size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");
	size_t length, other_length;

	/* Among exported names the public one is often weak, as read() is beside __read(). */
	if (standing != other_standing &&
	    (MIN(standing, other_standing) <= STANDING_LOCAL || underscores == other_underscores))
		return standing > other_standing;
	if (underscores != other_underscores)
		return underscores < other_underscores;
	length = strcspn(name, "@");
	other_length = strcspn(other, "@");
	return length != other_length ? length < other_length : strcmp(name, other) < 0;
}
