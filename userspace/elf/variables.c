// SPDX-License-Identifier: GPL-2.0
#include "elf/variables.h"

#include <string.h>

#include "elf/symbol_section.h"

void variables_read(struct symbol_table *table, int fd)
{
	Elf *elf = elf_file_begin(fd);
	struct symbol_section section = symbol_section_open(elf, SHT_SYMTAB);

	if (!section.count)
		section = symbol_section_open(elf, SHT_DYNSYM);
	for (int i = 1; i < section.count; i++) {
		GElf_Sym symbol;
		const char *name = symbol_section_get(&section, i, &symbol);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    symbol.st_shndx != SHN_UNDEF)
			spans_add(&table->spans, symbol.st_value, symbol.st_size,
				  symbol_table_add_name(table, name, strlen(name), ""));
	}
	spans_flatten(&table->spans);
	elf_end(elf);
}
