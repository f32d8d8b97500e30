// SPDX-License-Identifier: GPL-2.0
#include "lib/program.h"

#include <link.h>
#include <stdlib.h>

static const ElfW(Sym) * find_symbol(const char *file, const char *name)
{
	const ElfW(Ehdr) *header = (const void *)file;
	const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);

	for (const ElfW(Shdr) *table = sections; table < sections + header->e_shnum; table++) {
		const ElfW(Sym) *symbols = (const void *)(file + table->sh_offset);

		if (table->sh_type != SHT_SYMTAB)
			continue;
		for (size_t i = 0; i < table->sh_size / sizeof(*symbols); i++) {
			if (!strcmp(file + sections[table->sh_link].sh_offset + symbols[i].st_name,
				    name))
				return &symbols[i];
		}
	}
	fail("no function is named %s", name);
}

struct function find_function(const char *path, const char *name)
{
	char *file = read_file(path, NULL);
	const ElfW(Shdr) *sections = (const void *)(file + ((const ElfW(Ehdr) *)file)->e_shoff);
	const ElfW(Sym) *symbol = find_symbol(file, name);
	const ElfW(Shdr) *section = &sections[symbol->st_shndx];
	struct function function = { .start = symbol->st_value - section->sh_addr +
					      section->sh_offset };

	function.end = function.start + symbol->st_size;
	free(file);
	return function;
}
