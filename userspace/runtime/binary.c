// SPDX-License-Identifier: GPL-2.0
#include "runtime/binary.h"

#include "base/text.h"
#include "runtime/languages.h"

bool binary_open(struct binary *binary, Elf *elf, int fd)
{
	*binary = (struct binary){ .elf = elf, .fd = fd };
	if (!binary->elf)
		return false;
	binary->machine = elf_file_machine(binary->elf);
	binary->tables[0] = symbol_section_open(binary->elf, SHT_DYNSYM);
	binary->tables[1] = symbol_section_open(binary->elf, SHT_SYMTAB);
	elf_file_code_segments(binary->elf, &binary->code);
	if (binary->code.list.count)
		return true;
	binary_close(binary);
	return false;
}

void binary_close(struct binary *binary)
{
	vector_free(&binary->code.list);
}

/* In either class, a symbol begins with the place of its name. */
static u32 name_place(const struct symbol_section *table, int index)
{
	u32 place;

	memcpy(&place, (const u8 *)table->symbols->d_buf + index * table->symbol_size,
	       sizeof(place));
	return place;
}

/* Returns the name of the next defined symbol that begins with @prefix, or NULL. */
static const char *next_symbol(struct symbol_section *table, int *index, const char *prefix,
			       GElf_Sym *symbol)
{
	size_t length = strlen(prefix);

	while (++*index < table->count) {
		size_t place = name_place(table, *index);
		const char *name;

		/* Mangled names begin alike, so the last letter tells most. */
		if (place + length > table->strings_size ||
		    table->strings[place + length - 1] != prefix[length - 1])
			continue;
		name = symbol_section_get(table, *index, symbol);
		if (name && symbol->st_shndx != SHN_UNDEF && starts_with(name, prefix))
			return name;
	}
	return NULL;
}

/* Extensions need the dynamic symbols, so only a static program is searched in its others. */
enum language binary_language(const struct binary *binary)
{
	struct symbol_section table = binary->tables[!binary->tables[0].count];
	u8 by_initial[256] = { 0 };
	GElf_Sym symbol;

	for (int language = LANGUAGE_NONE + 1; language < LANGUAGE_COUNT; language++) {
		if (languages[language].symbol)
			by_initial[(u8)languages[language].symbol[0]] = language;
	}
	for (int i = 1; i < table.count; i++) {
		enum language language;
		const char *name;
		u32 place = name_place(&table, i);

		language = place < table.strings_size ? by_initial[(u8)table.strings[place]] : 0;
		name = language ? symbol_section_get(&table, i, &symbol) : NULL;
		if (name && symbol.st_shndx != SHN_UNDEF &&
		    !strcmp(name, languages[language].symbol))
			return language;
	}
	return LANGUAGE_NONE;
}

bool binary_symbol(struct binary *binary, const char *name, GElf_Sym *symbol)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary->tables); i++) {
		const char *found;

		for (int at = 0; (found = next_symbol(&binary->tables[i], &at, name, symbol));) {
			if (!found[strlen(name)])
				return true;
		}
	}
	return false;
}

bool binary_constant(struct binary *binary, const char *name, void *to, size_t size)
{
	GElf_Sym symbol;
	Elf_Data *data = binary_symbol(binary, name, &symbol) ?
				 elf_file_bytes_at(binary->elf, symbol.st_value, size, ELF_T_BYTE) :
				 NULL;

	return data && data->d_size == size && memcpy(to, data->d_buf, size);
}

s64 binary_from_base(const struct binary *binary, u64 address)
{
	const struct code_segment *first = binary->code.list.items;

	return (s64)(address - first->address + first->offset);
}

void binary_add_loop(const struct binary *binary, struct interpreter *interpreter, u64 address,
		     u64 size)
{
	int part = 0;

	for (size_t i = 0; i < binary->code.list.count; i++) {
		const struct code_segment *segment = &binary->code.list.items[i];
		u64 start = address - segment->address + segment->offset;

		if (address - segment->address >= segment->size ||
		    interpreter_is_loop(interpreter, start))
			continue;
		while (part < MAX_LOOP_PARTS - 1 && interpreter->loop[part].size)
			part++;
		interpreter->loop[part].start = start;
		interpreter->loop[part].size = size;
	}
}

bool binary_add_named_loop(struct binary *binary, struct interpreter *interpreter, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(binary->tables); i++) {
		const char *found;
		GElf_Sym symbol;

		for (int at = 0; (found = next_symbol(&binary->tables[i], &at, name, &symbol));) {
			if (!found[strlen(name)] || found[strlen(name)] == '.')
				binary_add_loop(binary, interpreter, symbol.st_value,
						symbol.st_size);
		}
	}
	return interpreter->loop[0].size;
}
