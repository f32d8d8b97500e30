// SPDX-License-Identifier: GPL-2.0
#include "record/generated_code.h"

#include <string.h>
#include <unistd.h>

#include "record/process_memory.h"

#define READ_CREDIT_NS (3 * NSEC_PER_SEC)

/* Opening it costs several times as much as the rest of a read. */
static int pagemap_of(struct generated_code *code, const struct origin *origin)
{
	if (code->last_image && code->pagemap >= 0) {
		if (code->last_image == origin->image)
			return code->pagemap;
		close(code->pagemap);
	}
	code->pagemap = pagemap_open(origin->pid);
	code->last_image = origin->image;
	return code->pagemap;
}

static const u8 *cell_at(struct generated_code *code, const struct origin *origin,
			 unsigned int share, u64 address)
{
	struct code_cell *cell = &code->cells[address / CODE_CELL_BYTES % CODE_CELLS];
	u64 began;

	if (cell->address == address && cell->image == origin->image)
		return cell->bytes;
	if (!pacer_allows(&code->reads, READ_CREDIT_NS))
		return NULL;
	began = now_ns();
	*cell = (struct code_cell){ .address = address, .image = origin->image };
	if (pagemap_has_page(pagemap_of(code, origin), address))
		process_memory_read(origin->pid, address, cell->bytes, CODE_CELL_BYTES);
	pacer_charge(&code->reads, now_ns() - began, share);
	return cell->bytes;
}

bool generated_code_read(struct generated_code *code, const struct origin *origin,
			 unsigned int share, u64 address, u8 *to, size_t size)
{
	for (size_t part; size; address += part, to += part, size -= part) {
		size_t skipped = address % CODE_CELL_BYTES;
		const u8 *cell = cell_at(code, origin, share, address - skipped);

		if (!cell)
			return false;
		part = MIN(size, CODE_CELL_BYTES - skipped);
		memcpy(to, cell + skipped, part);
	}
	return true;
}
