// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever a section of call frame information holds, its rows are in order and give rules that
 * the module accepts. The first byte picks the machine and the kind of section.
 */
#include <stdint.h>
#include <stdlib.h>

#include "elf/fde_ranges.h"
#include "unwind/cfi.h"

#define SECTION_ADDRESS (1 << 24)
#define PART_BYTES 1024

static void check_rows(struct cfi_program *program, const struct fde_range *function)
{
	cfi_program_begin(program, function);
	for (u64 address = function->start; cfi_program_next_row(program); address = program->end) {
		if (program->start != address || program->end <= address ||
		    program->end > function->end)
			abort();
	}
}

/* Each function's beginning gets its own part of one table. */
static void check_rules(struct cfi_painter *painter, const struct machine *machine,
			const struct fde_ranges *functions)
{
	size_t count = MIN(functions->list.count, TABLE_SPAN / PART_BYTES);
	struct canvas *canvas = canvas_create();
	u64 budget = UINT64_MAX;
	struct table *table;

	for (size_t i = 0; i < count; i++) {
		const struct fde_range *function = &functions->list.items[i];

		canvas->start = function->start;
		canvas->end = function->start + PART_BYTES;
		canvas->offset = i * PART_BYTES;
		cfi_paint(painter, machine, function, function->start, function->end, canvas,
			  &budget);
	}
	table = canvas_finish(canvas);
	if (!table_is_valid(table))
		abort();
	for (size_t i = 0; i < count; i++) {
		if (table_lookup(table, i * PART_BYTES)->kind == STACKWELL_RULE_NONE)
			abort();
	}
	free(table);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct frame_section section = { 0 };
	struct fde_ranges functions = { 0 };
	const struct machine *machine;
	struct cfi_painter painter;

	if (!size)
		return 0;
	machine = machine_by_isa(1 + bytes[0] / NR_FRAME_SECTION_KINDS % 8) ?: &machine_x86_64;
	section.kind = bytes[0] % NR_FRAME_SECTION_KINDS;
	section.address_size = machine->isa->word;
	section.address = SECTION_ADDRESS;
	section.entries = cursor_over(bytes + 1, size - 1);
	section.entries.big_endian = machine == &machine_s390x;
	*vector_push(&section.code.list) = (struct code_segment){ .size = 1ULL << 63 };
	cfi_painter_init(&painter, machine->isa, &section);
	fde_ranges_cover(&functions, &section, 0, 1ULL << 63);
	for (size_t i = 0; i < functions.list.count; i++)
		check_rows(&painter.program, &functions.list.items[i]);
	check_rules(&painter, machine, &functions);
	vector_free(&functions.list);
	frame_section_deinit(&section);
	return 0;
}
