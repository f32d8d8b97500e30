// SPDX-License-Identifier: GPL-2.0
#include "lib/kernel_symbols.h"

#include <stdlib.h>

struct symbol {
	u64 address;
	const char *name;
};

static struct symbol *symbols;
static size_t nr_symbols;

void kernel_symbols_load(void)
{
	size_t size;
	char *line = read_file("/proc/kallsyms", &size);

	/* "ADDRESS T NAME", so no line is shorter than this. */
	symbols = allocate((size / 12 + 1) * sizeof(*symbols));
	for (char *end; (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		symbols[nr_symbols].address = strtoull(line, &line, 16);
		symbols[nr_symbols++].name = line + strlen(" T ");
	}
}

/* Modules' symbols are in no order, and sorting takes longer than all the tests' searches. */
const char *kernel_symbol_name(u64 address)
{
	static struct symbol known[256];
	struct symbol *answer = &known[address % 251];
	const struct symbol *nearest = NULL;

	if (answer->name && answer->address == address)
		return answer->name;
	for (const struct symbol *symbol = symbols; symbol < symbols + nr_symbols; symbol++) {
		if (symbol->address <= address && (!nearest || symbol->address >= nearest->address))
			nearest = symbol;
	}
	*answer = (struct symbol){ address, nearest ? nearest->name : "" };
	return answer->name;
}

u64 kernel_symbol_address(const char *name)
{
	for (size_t i = 0; i < nr_symbols; i++) {
		if (!strcmp(symbols[i].name, name))
			return symbols[i].address;
	}
	fail("the kernel has no symbol %s", name);
}
