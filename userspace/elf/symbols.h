/* SPDX-License-Identifier: GPL-2.0 */
/* Gathers the names and bounds of an ELF file's functions from every place that has some. */
#ifndef ELF_SYMBOLS_H
#define ELF_SYMBOLS_H

#include "elf/file.h"
#include "elf/symbol_table.h"

/* What is damaged in each file, such as "symbol table", or NULL. */
struct elf_damage {
	const char *program;
	const char *debug;
};

/* Fills the empty @table, by virtual address. One of @program and @debug may be NULL. */
struct elf_damage elf_symbols_read_mapped(struct symbol_table *table, Elf *program,
					  struct cursor bytes, Elf *debug);

/* The same without @program's mapped bytes, which only spare it some reading. */
static inline struct elf_damage elf_symbols_read(struct symbol_table *table, Elf *program,
						 Elf *debug)
{
	return elf_symbols_read_mapped(table, program, cursor_over(NULL, 0), debug);
}

/* Fills the gaps with the bounds of the functions that call frame information describes. */
void elf_symbols_add_nameless(struct symbol_table *table, Elf *elf);
/* Gives one warning about the file at @path, if there is damage. */
void elf_damage_warn(const struct elf_damage *damage, const char *path);
/* Finds a defined symbol in the full symbol table. */
bool elf_symbols_lookup(Elf *elf, const char *name, GElf_Sym *symbol);

#endif
