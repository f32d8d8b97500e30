/* SPDX-License-Identifier: GPL-2.0 */
/* One of an ELF file's symbol tables, with its strings. */
#ifndef ELF_SYMBOL_SECTION_H
#define ELF_SYMBOL_SECTION_H

#include "elf/file.h"

struct symbol_section {
	Elf_Data *symbols;
	Elf_Data *versions; /* or NULL */
	const char *strings;
	size_t strings_size; /* up to the last terminator */
	size_t symbol_size;
	int count;
	bool damaged;
};

/*
 * @type is SHT_SYMTAB or SHT_DYNSYM; the second is found without section headers too. A table
 * that is absent or unreadable has a count of 0.
 */
struct symbol_section symbol_section_open(Elf *elf, u32 type);
/* Returns the symbol's name, or NULL after setting @section->damaged. */
const char *symbol_section_get(struct symbol_section *section, int index, GElf_Sym *symbol);

#endif
