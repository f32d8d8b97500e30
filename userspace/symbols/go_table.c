// SPDX-License-Identifier: GPL-2.0
/*
 * The table begins with a magic number, two zeros, the size of the smallest instruction and the
 * size of a word. Words follow, the first of which counts the functions. The index has an address
 * and a record's place for each, and one address more. A record has the address again, and then
 * the place of the name.
 */
#include "symbols/go_table.h"

#include <string.h>

#include "symbols/cursor.h"

#define GO_1_2 0xfffffffb
#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1
#define FIXED_HEADER_SIZE 8

struct go_table {
	struct cursor cursor;
	u32 version;
	size_t word_size;
	size_t field_size; /* of an address or a place in the index */
	u64 count;
	u64 text; /* what addresses count from */
	u64 names;
	u64 index;
	u64 records;
};

static u64 integer_at(struct go_table *go, u64 place, size_t size)
{
	cursor_seek(&go->cursor, place);
	return cursor_integer(&go->cursor, size);
}

static u64 header_word(struct go_table *go, unsigned int index)
{
	return integer_at(go, FIXED_HEADER_SIZE + index * go->word_size, go->word_size);
}

static bool read_header(struct go_table *go, const u8 *bytes, size_t size)
{
	if (size < FIXED_HEADER_SIZE || bytes[4] || bytes[5] || (bytes[7] != 4 && bytes[7] != 8))
		return false;
	*go = (struct go_table){
		.cursor = { .bytes = bytes, .size = size, .big_endian = bytes[0] == 0xff },
		.word_size = bytes[7],
		.field_size = bytes[7],
	};
	go->version = integer_at(go, 0, 4);
	go->count = header_word(go, 0);
	switch (go->version) {
	case GO_1_2:
		go->index = FIXED_HEADER_SIZE + go->word_size;
		break;
	case GO_1_16:
		go->names = header_word(go, 2);
		go->index = go->records = header_word(go, 6);
		break;
	case GO_1_18:
	case GO_1_20:
		go->field_size = 4;
		go->text = header_word(go, 2);
		go->names = header_word(go, 3);
		go->index = go->records = header_word(go, 7);
		break;
	default:
		return false;
	}
	return !go->cursor.failed && go->count && go->count < size / (2 * go->field_size);
}

static bool counts_from_text(const struct go_table *go)
{
	return go->version == GO_1_18 || go->version == GO_1_20;
}

static bool add_function(struct go_table *go, u64 number, struct symbol_table *table,
			 struct spans *layer)
{
	size_t field = go->field_size;
	u64 entry = go->index + 2 * field * number;
	u64 start = integer_at(go, entry, field);
	u64 record = go->records + integer_at(go, entry + field, field);
	u64 end = integer_at(go, entry + 2 * field, field);
	u64 start_again = integer_at(go, record, field);
	u64 place = go->names + integer_at(go, record + field, 4);
	const char *name;
	size_t length;

	if (go->cursor.failed || start != start_again || end < start || place >= go->cursor.size)
		return false;
	name = (const char *)go->cursor.bytes + place;
	length = strnlen(name, MIN(go->cursor.size - place, MAX_NAME_LENGTH));
	spans_add(layer, go->text + start, end - start,
		  symbol_table_add_name(table, name, length, ""));
	return true;
}

bool go_table_add(struct symbol_table *table, const void *bytes, size_t size, u64 text)
{
	size_t names_before = table->names.count;
	struct spans layer = { 0 };
	struct go_table go;

	if (!read_header(&go, bytes, size))
		return false;
	if (counts_from_text(&go) && !go.text)
		go.text = text;
	for (u64 i = 0; i < go.count; i++) {
		if (!add_function(&go, i, table, &layer)) {
			table->names.count = names_before;
			vector_free(&layer.list);
			return false;
		}
	}
	spans_flatten(&layer);
	spans_fill_gaps(&table->spans, &layer);
	return true;
}

/* What the loader will store at @address, less the load address; or 0. */
static u64 relocated_value(Elf *elf, u64 address)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(elf, ".rela.dyn", &header) ?:
					       elf_file_section(elf, ".rela", &header));
	GElf_Rela relocation;

	for (int i = 0; data && gelf_getrela(data, i, &relocation); i++) {
		if (relocation.r_offset == address)
			return relocation.r_addend;
	}
	return 0;
}

/* Go's code begins the text section, unless a C linker has put C code first. */
static u64 text_start(Elf *elf, const struct go_table *go, u64 table_address)
{
	u64 text = relocated_value(elf, table_address + FIXED_HEADER_SIZE + 2 * go->word_size);
	GElf_Shdr header;

	if (text)
		return text;
	/* The runtime's description of the program has it as its 23rd word. */
	if (elf_file_section(elf, ".go.module", &header)) {
		u64 address = header.sh_addr + 22 * go->word_size;
		Elf_Data *word = elf_file_bytes_at(elf, address, go->word_size, ELF_T_BYTE);
		struct cursor cursor = { .big_endian = go->cursor.big_endian };

		if (word) {
			cursor.bytes = word->d_buf;
			cursor.size = word->d_size;
		}
		return relocated_value(elf, address) ?: cursor_integer(&cursor, go->word_size);
	}
	return elf_file_section(elf, ".text", &header) ? header.sh_addr : 0;
}

static bool add_at(struct symbol_table *table, Elf *elf, const Elf_Data *data, u64 address,
		   size_t at)
{
	const u8 *bytes = (const u8 *)data->d_buf + at;
	struct go_table go;

	return read_header(&go, bytes, data->d_size - at) &&
	       go_table_add(table, bytes, data->d_size - at,
			    go.text ?: text_start(elf, &go, address + at));
}

/* A C linker merges the table of a position-independent program into other data. */
static void search(struct symbol_table *table, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(elf, ".data.rel.ro", &header));
	int tries = 16;

	for (size_t at = 0; data && tries && at < data->d_size; at += 4) {
		struct go_table go;

		if (!read_header(&go, (const u8 *)data->d_buf + at, data->d_size - at))
			continue;
		if (add_at(table, elf, data, header.sh_addr, at))
			return;
		tries--;
	}
}

bool go_table_add_file(struct symbol_table *table, Elf *elf)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_file_section(elf, ".gopclntab", &header) ?:
				   elf_file_section(elf, ".data.rel.ro.gopclntab", &header);
	Elf_Data *data = elf_file_data(section);

	if (section)
		return data && add_at(table, elf, data, header.sh_addr, 0);
	if (elf_file_section(elf, ".go.buildinfo", &header) ||
	    elf_file_section(elf, ".note.go.buildid", &header))
		search(table, elf);
	return true;
}
