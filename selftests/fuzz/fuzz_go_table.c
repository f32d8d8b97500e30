// SPDX-License-Identifier: GPL-2.0
/* Whatever Go's table holds, the functions come sorted and apart, or not at all. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "elf/go_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct symbol_table table = { 0 };
	bool is_sound = go_table_add(&table, data, size, 0x401000);
	u64 end = 0;

	assert(is_sound || (!table.spans.list.count && !symbol_table_has_names(&table)));
	for (size_t i = 0; i < table.spans.list.count; i++) {
		const struct span *span = &table.spans.list.items[i];
		struct symbol symbol;
		bool found = symbol_table_find(&table, span_end(span) - 1, &symbol);

		assert(span->start >= end && found && symbol.start <= span->start);
		assert(!symbol.name || strlen(symbol.name) <= MAX_NAME_LENGTH);
		end = span_end(span);
	}
	symbol_table_free(&table);
	return 0;
}
