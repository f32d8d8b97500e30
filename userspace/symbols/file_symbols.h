/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers the names and bounds of an ELF file's functions from every place that has some. */
#ifndef SYMBOLS_FILE_SYMBOLS_H
#define SYMBOLS_FILE_SYMBOLS_H

#include "elf/file.h"
#include "elf/symbol_table.h"

/* What is damaged in each file, such as "symbol table", or NULL. */
struct elf_damage {
	const char *program;
	const char *debug;
};

/*
 * Fills the empty @table, by virtual address. One of @program and @debug may be NULL. Without the
 * @bytes of @program, a symbol that has no size names only what call frame information bounds.
 */
struct elf_damage elf_symbols_read(struct symbol_table *table, Elf *program, struct cursor bytes,
				   Elf *debug);

/* Fills the gaps with the bounds of the functions that call frame information describes. */
void elf_symbols_add_nameless(struct symbol_table *table, Elf *elf);
/* Gives one warning about the file at @path, if there is damage. */
void elf_damage_warn(const struct elf_damage *damage, const char *path);
/* Finds a defined symbol in the full symbol table. */
bool elf_symbols_lookup(Elf *elf, const char *name, GElf_Sym *symbol);
/* Whether a symbol table has a function of that recorded @name at @address. */
bool elf_symbols_have(Elf *elf, const char *name, u64 address);
/* Equal for files whose full symbol tables have the same functions; 0 if there is none. */
u64 elf_symbols_digest(Elf *elf);

#endif
