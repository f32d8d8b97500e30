// SPDX-License-Identifier: GPL-2.0
/*
 * Linkers lay stubs out in many ways, and not always in the order of their relocations. So each
 * stub is decoded for the slot that it jumps through, and the slot's relocation gives the name.
 */
#include "elf/plt.h"

#include <string.h>

#include "base/map.h"
#include "elf/symbol_section.h"

struct stubs {
	struct spans spans;
	struct map by_slot; /* to 1 + an index of @spans */
	u64 lowest_slot;
	u64 highest_slot;
};

static void find_in_section(struct stubs *stubs, const struct stub_format *format,
			    struct stub_code *code)
{
	size_t size = code->cursor.size;

	for (size_t at = 0; at < size; at += format->alignment) {
		u64 slot;

		code->cursor.at = at;
		slot = format->slot(code);
		if (!slot || !spans_add(&stubs->spans, code->section_address + at,
					MIN(format->max_size, size - at), 0))
			continue;
		*map_slot(&stubs->by_slot, slot, 0) = stubs->spans.list.count;
		stubs->lowest_slot = MIN(stubs->lowest_slot, slot);
		stubs->highest_slot = MAX(stubs->highest_slot, slot);
		at = (code->cursor.at - 1) / format->alignment * format->alignment;
	}
}

static void find_stubs(struct stubs *stubs, const struct stub_format *format, Elf *elf)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	struct stub_code code = { .cursor.big_endian =
					  elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB };
	GElf_Shdr header;

	if (elf_file_section(elf, ".got.plt", &header) || elf_file_section(elf, ".got", &header))
		code.got = header.sh_addr;
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		Elf_Data *data = elf_file_data(elf_file_section(elf, sections[i], &header));

		if (!data || !(header.sh_flags & SHF_EXECINSTR))
			continue;
		code.cursor.bytes = data->d_buf;
		code.cursor.size = data->d_size;
		code.section_address = header.sh_addr;
		find_in_section(stubs, format, &code);
	}
}

static bool get_relocation(Elf_Data *data, int index, GElf_Rela *relocation)
{
	GElf_Rel plain;

	if (data->d_type == ELF_T_RELA)
		return gelf_getrela(data, index, relocation);
	if (!gelf_getrel(data, index, &plain))
		return false;
	*relocation = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static void name_stubs(struct stubs *stubs, struct symbol_table *table, Elf_Data *relocations,
		       struct symbol_section *symbols, const struct symbol_table *indirect)
{
	GElf_Rela relocation;

	for (int i = 0; get_relocation(relocations, i, &relocation); i++) {
		u64 slot = relocation.r_offset, index = GELF_R_SYM(relocation.r_info);
		struct symbol target = { 0 };
		GElf_Sym symbol;
		u32 stub;

		if (slot < stubs->lowest_slot || slot > stubs->highest_slot)
			continue;
		stub = map_get(&stubs->by_slot, slot, 0);
		if (!stub)
			continue;
		if (!index)
			symbol_table_find(indirect, relocation.r_addend, &target);
		else if (index < (u64)symbols->count)
			target.name = symbol_section_get(symbols, (int)index, &symbol);
		if (target.name)
			stubs->spans.list.items[stub - 1].value = symbol_table_add_name(
				table, target.name, strlen(target.name), "@plt");
	}
}

/* A large library's relocations begin with a hundred thousand that name nothing. */
static Elf_Data *naming_relocations(Elf *elf, Elf_Scn *section, const GElf_Shdr *its)
{
	GElf_Shdr header;
	Elf_Data *dynamic = elf_file_data(elf_file_section_of_type(elf, SHT_DYNAMIC, &header));
	u64 address = elf_dynamic_value(dynamic, DT_RELA);
	u64 count = elf_dynamic_value(dynamic, DT_RELACOUNT) *
		    gelf_fsize(elf, ELF_T_RELA, 1, EV_CURRENT);

	if (its->sh_type != SHT_RELA || address != its->sh_addr || count > its->sh_size ||
	    its->sh_size > MAX_SECTION_SIZE)
		return elf_file_data(section);
	return elf_getdata_rawchunk(elf, (s64)(its->sh_offset + count), its->sh_size - count,
				    ELF_T_RELA);
}

/*
 * On mips no relocation is needed: the symbol of a function of another file has its stub's address.
 */
static void name_mips_stubs(struct stubs *stubs, struct symbol_table *table, Elf *elf,
			    struct symbol_section *symbols)
{
	GElf_Shdr header;

	if (!elf_file_section(elf, ".MIPS.stubs", &header))
		return;
	for (int i = 1; i < symbols->count; i++) {
		GElf_Sym symbol;
		const char *name = symbol_section_get(symbols, i, &symbol);

		if (name && symbol.st_shndx == SHN_UNDEF &&
		    symbol.st_value - header.sh_addr < header.sh_size)
			spans_add(&stubs->spans, symbol.st_value,
				  header.sh_addr + header.sh_size - symbol.st_value,
				  symbol_table_add_name(table, name, strlen(name), "@plt"));
	}
}

/* The rest of the table is the code of lazy binding. perf has the same name for it. */
static void name_the_rest(struct symbol_table *table, Elf *elf)
{
	const char *name = ".plt";
	struct spans rest = { 0 };
	GElf_Shdr header;

	if (!elf_file_section(elf, name, &header) || !(header.sh_flags & SHF_EXECINSTR))
		return;
	spans_add(&rest, header.sh_addr, header.sh_size,
		  symbol_table_add_name(table, name, strlen(name), ""));
	spans_fill_gaps(&table->spans, &rest);
}

void plt_add_stubs(struct symbol_table *table, Elf *elf, const struct stub_format *format,
		   const struct symbol_table *indirect)
{
	struct symbol_section symbols = symbol_section_open(elf, SHT_DYNSYM);
	struct stubs stubs = { .lowest_slot = UINT64_MAX };
	struct spans named = { 0 };

	if (format->slot)
		find_stubs(&stubs, format, elf);
	for (Elf_Scn *section = NULL;
	     stubs.by_slot.count && (section = elf_nextscn(elf, section));) {
		GElf_Shdr header;
		Elf_Data *data;

		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_ALLOC) &&
		    (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) &&
		    (data = naming_relocations(elf, section, &header)))
			name_stubs(&stubs, table, data, &symbols, indirect);
	}
	name_mips_stubs(&stubs, table, elf, &symbols);
	/* Each stub ends where the next begins, if that is sooner. */
	spans_flatten(&stubs.spans);
	for (size_t i = 0; i < stubs.spans.list.count; i++) {
		if (stubs.spans.list.items[i].value)
			*vector_push(&named.list) = stubs.spans.list.items[i];
	}
	if (named.list.count) {
		spans_fill_gaps(&table->spans, &named);
		name_the_rest(table, elf);
	}
	vector_free(&stubs.spans.list);
	map_free(&stubs.by_slot);
}

const char *plt_target_in_name(const char *name, size_t *length)
{
	static const struct {
		size_t at;
		const char *text;
	} prefixes[] = { { 8, ".plt_call." }, { 0, "__plt_" } }; /* for ppc64: GNU ld's, lld's */
	static const char *const suffixes[] = { "$plt", "$pltgot" }; /* mold's */

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		size_t size = strlen(prefixes[i].text), skipped = prefixes[i].at + size;

		if (*length > skipped && !memcmp(name + prefixes[i].at, prefixes[i].text, size)) {
			*length -= skipped;
			return name + skipped;
		}
	}
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t size = strlen(suffixes[i]);

		if (*length > size && !memcmp(name + *length - size, suffixes[i], size)) {
			*length -= size;
			return name;
		}
	}
	return NULL;
}
