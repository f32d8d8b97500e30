// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever an ELF file holds, its functions come sorted and apart, their names demangle, and any
 * recipe that is made of it is valid.
 */
#include <assert.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "symbols/file_symbols.h"
#include "runtime/interpreter.h"
#include "symbols/folding.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	struct symbol_table table = { 0 };
	struct interpreter interpreter;
	struct recipe *recipe;
	Elf *elf;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	elf = elf_file_begin(fd);
	recipe = interpreter_find(&interpreter, elf, fd, "input");
	assert(!recipe || recipe_is_valid(recipe));
	free(recipe);
	if (elf)
		elf_symbols_read(&table, elf, cursor_over(data, size), NULL);
	for (size_t i = 0; i < table.spans.list.count; i++) {
		const struct span *span = &table.spans.list.items[i];

		assert(span->size && (!i || span->start >= span_end(span - 1)));
		if (span->value)
			free(demangle_folded(table.names.items + span->value));
	}
	symbol_table_free(&table);
	elf_end(elf);
	return close(fd);
}
