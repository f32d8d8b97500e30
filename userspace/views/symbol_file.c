// SPDX-License-Identifier: GPL-2.0
#include "views/symbol_file.h"

#include <elf.h>
#include <endian.h>

enum {
	SECTION_TEXT = 1,
	SECTION_SYMBOLS,
	SECTION_STRINGS,
	NR_SECTIONS
};

static void pad_to(struct buffer *file, size_t size)
{
	while (file->count < size)
		*vector_push(file) = 0;
}

static u32 add_string(struct buffer *strings, const char *string)
{
	put_bytes(strings, string, strlen(string) + 1);
	return strings->count - strlen(string) - 1;
}

static void fill_headers(struct buffer *file, u64 text_end, u64 sections_at)
{
	const Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_shoff = sections_at,
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = 1,
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = NR_SECTIONS,
		.e_shstrndx = SECTION_STRINGS,
	};
	const Elf64_Phdr segment = { PT_LOAD, PF_R | PF_X, .p_filesz = text_end, text_end, 4096 };

	memcpy(file->items, &header, sizeof(header));
	memcpy(file->items + sizeof(header), &segment, sizeof(segment));
}

void symbol_file_make(const struct intern_set *names, struct buffer *file)
{
	u64 start = symbol_file_offset(1), end = symbol_file_offset(names->strings.count + 1);
	Elf64_Shdr sections[NR_SECTIONS] = {
		[SECTION_TEXT] = { 0, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, start, start,
				   .sh_size = end - start },
		[SECTION_SYMBOLS] = { 0, SHT_SYMTAB, .sh_offset = end, .sh_link = SECTION_STRINGS,
				      .sh_info = 1, .sh_addralign = 8,
				      .sh_entsize = sizeof(Elf64_Sym) },
		[SECTION_STRINGS] = { .sh_type = SHT_STRTAB },
	};
	AUTO_FREE struct buffer strings = { 0 };

	add_string(&strings, "");
	sections[SECTION_TEXT].sh_name = add_string(&strings, ".text");
	sections[SECTION_SYMBOLS].sh_name = add_string(&strings, ".symtab");
	sections[SECTION_STRINGS].sh_name = add_string(&strings, ".strtab");
	pad_to(file, end + sizeof(Elf64_Sym));
	for (u32 i = 0; i < names->strings.count; i++) {
		const Elf64_Sym symbol = {
			.st_name = add_string(&strings, names->strings.items[i].bytes),
			.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
			.st_shndx = SECTION_TEXT,
			.st_value = symbol_file_offset(i + 1),
			.st_size = symbol_file_offset(1) - symbol_file_offset(0),
		};

		put_bytes(file, &symbol, sizeof(symbol));
	}
	sections[SECTION_SYMBOLS].sh_size = file->count - end;
	sections[SECTION_STRINGS].sh_offset = file->count;
	sections[SECTION_STRINGS].sh_size = strings.count;
	put_bytes(file, strings.items, strings.count);
	pad_to(file, (file->count + 7) & ~7UL);
	fill_headers(file, end, file->count);
	put_bytes(file, sections, sizeof(sections));
}
