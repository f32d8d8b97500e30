// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_code.h"

#include <stackwell/lookahead.h>

#include "unwind/idioms.h"

#define MAX_START_UP_BYTES 256

static bool makes_frame_record(const struct isa *isa, const struct code_bytes *code, u64 address)
{
	u64 end = MIN(code->end, address + MAX_PROLOGUE_BYTES);
	u16 effects = 0;

	while (address < end && !(effects & (MAKES_FRAME | CALLS | RETURNS))) {
		struct instruction instruction = link_code_instruction(isa, code, address);

		effects |= instruction.effects;
		address += instruction.length;
	}
	return effects & MAKES_FRAME;
}

/*
 * The step copes with functions that never save the link register. So frame records can be
 * followed everywhere but from a function that saves it without making one, to the next that does.
 */
void link_code_paint_records(const struct isa *isa, const struct code_bytes *gap,
			     struct canvas *canvas)
{
	u8 kind = STACKWELL_RULE_FRAME_POINTER;
	u64 from = gap->start, address = gap->start;

	while (address < gap->end) {
		struct instruction instruction = link_code_instruction(isa, gap, address);

		if (instruction.effects & SAVES_LINK) {
			canvas_paint_kind(canvas, from, address, kind);
			from = address;
			kind = makes_frame_record(isa, gap, address) ?
				       STACKWELL_RULE_FRAME_POINTER :
				       STACKWELL_RULE_NONE;
		}
		address += instruction.length;
	}
	canvas_paint_kind(canvas, from, gap->end, kind);
}

void link_code_paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			   struct canvas *canvas)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	(void)header;
	canvas_paint(canvas, stubs->start, stubs->end, &rule);
}

u64 link_code_entry_size(const struct machine *machine, const struct code_bytes *entry)
{
	u64 end = MIN(entry->end, entry->start + MAX_START_UP_BYTES), address = entry->start;

	if (!code_begins_with(entry, machine->start_up))
		return 0;
	while (address < end) {
		struct instruction instruction =
			link_code_instruction(machine->isa, entry, address);

		if (instruction.effects & SAVES_LINK)
			break;
		address += instruction.length;
		if (instruction.effects & (RETURNS | LEADS_ANYWHERE))
			break;
	}
	return MIN(address, end) - entry->start;
}
