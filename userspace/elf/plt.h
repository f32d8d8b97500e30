/* SPDX-License-Identifier: GPL-2.0 */
/* Names the stubs through which a file calls functions of other files. */
#ifndef ELF_PLT_H
#define ELF_PLT_H

#include "base/cursor.h"
#include "elf/file.h"
#include "elf/symbol_table.h"

struct stub_code {
	struct cursor cursor; /* at the place where a stub may begin */
	u64 section_address;
	u64 got; /* what i386 code keeps in ebx */
};

struct stub_format {
	unsigned int alignment;
	unsigned int max_size;
	u64 (*slot)(struct stub_code *code); /* gives 0 if no stub begins here; may be NULL */
};

static inline u64 stub_next_address(const struct stub_code *code)
{
	return code->section_address + code->cursor.at;
}

/* Moves past the next @size bytes if, under @mask, they are @value. */
static inline bool stub_accept(struct stub_code *code, size_t size, u64 mask, u64 value, u64 *found)
{
	struct cursor ahead = code->cursor;

	*found = cursor_integer(&ahead, size);
	if (ahead.failed || (*found & mask) != value)
		return false;
	code->cursor = ahead;
	return true;
}

/* Adds "name@plt" in the gaps of @table. @indirect has @elf's own indirect functions. */
void plt_add_stubs(struct symbol_table *table, Elf *elf, const struct stub_format *format,
		   const struct symbol_table *indirect);
/*
 * Some linkers give stubs symbols. If the *@length bytes at @name are such a one, returns the
 * function's name within it and sets *@length; otherwise NULL.
 */
const char *plt_target_in_name(const char *name, size_t *length);

#endif
