// SPDX-License-Identifier: GPL-2.0
#include "record/generated_code.h"

#include <errno.h>
#include <string.h>

#define READ_CREDIT_NS (3 * NSEC_PER_SEC)

/* Where the module cannot read it, a page may still go between the question and the read. */
static void read_cell(struct generated_code *code, const struct origin *origin,
		      struct code_cell *cell)
{
	if (!sampler_read_code(code->sampler, origin->pid, cell->address, cell->bytes))
		return;
	/* It may be in swap, or on its way to another node. */
	if (errno == EAGAIN) {
		cell->image = 0;
		code->misses++;
	}
	if (errno == EAGAIN || errno == ENODATA || errno == ESRCH ||
	    !pagemap_has_page(&code->pagemap, origin->pid, origin->image, cell->address) ||
	    !process_memory_read(origin->pid, cell->address, cell->bytes, sizeof(cell->bytes)))
		memset(cell->bytes, 0, sizeof(cell->bytes));
}

static const u8 *cell_at(struct generated_code *code, const struct origin *origin,
			 unsigned int share, u64 address)
{
	struct code_cell *cell = &code->cells[address / STACKWELL_CODE_BYTES % CODE_CELLS];
	u64 began;

	if (cell->address == address && cell->image == origin->image)
		return cell->bytes;
	if (!pacer_allows(&code->reads, READ_CREDIT_NS))
		return NULL;
	began = now_ns();
	cell->address = address;
	cell->image = origin->image;
	read_cell(code, origin, cell);
	pacer_charge(&code->reads, now_ns() - began, share);
	return cell->bytes;
}

bool generated_code_read(struct generated_code *code, const struct origin *origin,
			 unsigned int share, u64 address, u8 *to, size_t size)
{
	for (size_t part; size; address += part, to += part, size -= part) {
		size_t skipped = address % STACKWELL_CODE_BYTES;
		const u8 *cell = cell_at(code, origin, share, address - skipped);

		if (!cell)
			return false;
		part = MIN(size, STACKWELL_CODE_BYTES - skipped);
		memcpy(to, cell + skipped, part);
	}
	return true;
}
