// SPDX-License-Identifier: GPL-2.0
/*
 * The table begins with a magic number, two zeros, the size of the smallest instruction and the
 * size of a word. Words follow, the first of which counts the functions. The index has an address
 * and a record's place for each, and one address more. A record has the address again, and then
 * the place of the name.
 */
#include "elf/go_table.h"

#include <string.h>

#define GO_1_2 0xfffffffb
#define GO_1_16 0xfffffffa
#define GO_1_18 0xfffffff0
#define GO_1_20 0xfffffff1
#define FIXED_HEADER_SIZE 8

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
		.instruction_size = bytes[6],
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

u64 go_table_start(struct go_table *go, u64 number)
{
	return go->text + integer_at(go, go->index + 2 * go->field_size * number, go->field_size);
}

static void read_frame_fields(struct go_table *go, u64 record, struct go_function *function)
{
	u64 sizes = integer_at(go, record + 16, 4);

	function->frame_sizes = sizes ? header_word(go, 6) + sizes : 0;
	function->flags = integer_at(go, record + (go->version == GO_1_18 ? 37 : 41), 1);
}

bool go_table_function(const struct go_table *table, u64 number, struct go_function *function)
{
	struct go_table copy = *table, *go = &copy;
	size_t field = go->field_size;
	u64 record = go->records + integer_at(go, go->index + (2 * number + 1) * field, field);
	u64 start_again = go->text + integer_at(go, record, field);
	u64 place = go->names + integer_at(go, record + field, 4);

	*function = (struct go_function){ .start = go_table_start(go, number),
					  .end = go_table_start(go, number + 1) };
	if (go->cursor.failed || function->start != start_again ||
	    function->end < function->start || place >= go->cursor.size)
		return false;
	function->name = (const char *)go->cursor.bytes + place;
	function->name_length =
		strnlen(function->name, MIN(go->cursor.size - place, MAX_NAME_LENGTH));
	if (counts_from_text(go))
		read_frame_fields(go, record, function);
	return true;
}

static bool add_functions(struct symbol_table *table, const struct go_table *go)
{
	size_t names_before = table->names.count;
	struct spans layer = { 0 };
	struct go_function function;

	for (u64 i = 0; i < go->count; i++) {
		if (!go_table_function(go, i, &function)) {
			table->names.count = names_before;
			vector_free(&layer.list);
			return false;
		}
		spans_add(&layer, function.start, function.end - function.start,
			  symbol_table_add_name(table, function.name, function.name_length, ""));
	}
	spans_flatten(&layer);
	spans_fill_gaps(&table->spans, &layer);
	return true;
}

bool go_table_add(struct symbol_table *table, const void *bytes, size_t size, u64 text)
{
	struct go_table go;

	if (!read_header(&go, bytes, size))
		return false;
	if (counts_from_text(&go) && !go.text)
		go.text = text;
	return add_functions(table, &go);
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
		struct cursor cursor = elf_file_cursor(elf, word);

		return relocated_value(elf, address) ?: cursor_integer(&cursor, go->word_size);
	}
	return elf_file_section(elf, ".text", &header) ? header.sh_addr : 0;
}

static bool open_at(struct go_table *go, Elf *elf, const u8 *bytes, size_t size, u64 address)
{
	struct go_function last;

	if (!read_header(go, bytes, size) || !go_table_function(go, go->count - 1, &last))
		return false;
	if (counts_from_text(go) && !go->text)
		go->text = text_start(elf, go, address);
	return true;
}

/* A C linker merges the table of a position-independent program into other data. */
static bool search(struct go_table *go, Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *data = elf_file_data(elf_file_section(elf, ".data.rel.ro", &header));

	for (size_t at = 0; data && at < data->d_size; at += 4) {
		if (open_at(go, elf, (const u8 *)data->d_buf + at, data->d_size - at,
			    header.sh_addr + at))
			return true;
	}
	return false;
}

static Elf_Scn *own_section(Elf *elf, GElf_Shdr *header)
{
	return elf_file_section(elf, ".gopclntab", header) ?:
		       elf_file_section(elf, ".data.rel.ro.gopclntab", header);
}

bool go_table_open(struct go_table *go, Elf *elf, struct cursor file)
{
	GElf_Shdr header;

	if (own_section(elf, &header)) {
		struct cursor table = elf_file_part(elf, file, header.sh_offset, header.sh_size);

		return open_at(go, elf, table.bytes, table.size, header.sh_addr);
	}
	return (elf_file_section(elf, ".go.buildinfo", &header) ||
		elf_file_section(elf, ".note.go.buildid", &header)) &&
	       search(go, elf);
}

bool go_table_add_file(struct symbol_table *table, Elf *elf)
{
	struct go_table go;
	GElf_Shdr header;

	return go_table_open(&go, elf, cursor_over(NULL, 0)) ? add_functions(table, &go) :
							       !own_section(elf, &header);
}
