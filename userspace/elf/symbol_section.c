// SPDX-License-Identifier: GPL-2.0
#include "elf/symbol_section.h"

#include <string.h>

static void set_contents(struct symbol_section *section, Elf *elf, Elf_Data *symbols,
			 Elf_Data *strings)
{
	const char *last = strings ? memrchr(strings->d_buf, '\0', strings->d_size) : NULL;

	section->damaged = !symbols || !last;
	if (section->damaged)
		return;
	section->symbols = symbols;
	section->symbol_size = gelf_fsize(elf, ELF_T_SYM, 1, EV_CURRENT);
	section->count = (int)(symbols->d_size / section->symbol_size);
	section->strings = strings->d_buf;
	section->strings_size = last + 1 - section->strings;
}

/* Nothing states the size of the dynamic symbols, but another table always follows them. */
static u64 room_at(Elf_Data *dynamic, u64 address)
{
	static const s64 tables[] = { DT_STRTAB,  DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF,
				      DT_VERNEED, DT_RELA, DT_REL,	DT_JMPREL };
	u64 room = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		u64 other = elf_dynamic_value(dynamic, tables[i]);

		if (other > address && (!room || other - address < room))
			room = other - address;
	}
	return room;
}

static void open_by_program_header(struct symbol_section *section, Elf *elf)
{
	Elf_Data *dynamic;
	GElf_Phdr header;
	u64 symbols;

	if (!elf_file_program_header(elf, PT_DYNAMIC, &header))
		return;
	dynamic = elf_file_bytes_at(elf, header.p_vaddr, header.p_filesz, ELF_T_DYN);
	symbols = elf_dynamic_value(dynamic, DT_SYMTAB);
	if (symbols)
		set_contents(section, elf,
			     elf_file_bytes_at(elf, symbols, room_at(dynamic, symbols), ELF_T_SYM),
			     elf_file_bytes_at(elf, elf_dynamic_value(dynamic, DT_STRTAB),
					       elf_dynamic_value(dynamic, DT_STRSZ), ELF_T_BYTE));
}

struct symbol_section symbol_section_open(Elf *elf, u32 type)
{
	struct symbol_section section = { 0 };
	GElf_Shdr header;
	Elf_Scn *found = elf_file_section_of_type(elf, type, &header);

	if (found) {
		set_contents(&section, elf, elf_file_data(found),
			     elf_file_data(elf_getscn(elf, header.sh_link)));
		if (type == SHT_DYNSYM)
			section.versions = elf_file_data(
				elf_file_section_of_type(elf, SHT_GNU_versym, &header));
	} else if (type == SHT_DYNSYM && !elf_nextscn(elf, NULL)) {
		open_by_program_header(&section, elf);
	}
	return section;
}

const char *symbol_section_get(struct symbol_section *section, int index, GElf_Sym *symbol)
{
	if (gelf_getsym(section->symbols, index, symbol) && symbol->st_name < section->strings_size)
		return section->strings + symbol->st_name;
	section->damaged = true;
	return NULL;
}
