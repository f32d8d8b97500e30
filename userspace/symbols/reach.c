// SPDX-License-Identifier: GPL-2.0
#include "symbols/reach.h"

#include "unwind/code_flow.h"
#include "unwind/machine.h"

/* 32-bit Arm is left out: nothing here tells its two encodings apart. */
static const struct isa *isa_of(unsigned int machine)
{
	const struct machine *known = machine_by_elf_number(machine);

	return known && known != &machine_arm ? known->isa : NULL;
}

static void read_code(void *code, u64 at, u8 *to, size_t size)
{
	struct cursor part = cursor_part(code, at, size);

	memset(to, 0, size);
	memcpy(to, cursor_here(&part), cursor_left(&part));
}

u64 code_reach(unsigned int machine, struct cursor code)
{
	const struct code_source source = { isa_of(machine), &code, read_code };
	u64 furthest = code.at, start = code.at;

	while (source.isa && code.at <= furthest && code.at < code.size) {
		struct instruction found = code_source_instruction(&source, code.at);
		u64 target = code.at + found.distance;
		bool is_ahead = found.distance > found.length && target < code.size;

		code.at = MIN(code.at + found.length, code.size);
		/* What is called is another function, unless this one also branches there. */
		if (is_ahead && found.effects & CALLS && target > furthest)
			code.size = target;
		else if (is_ahead && found.effects & (JUMPS | BRANCHES))
			furthest = MAX(furthest, target);
		if (!(found.effects & (JUMPS | RETURNS | LEADS_ANYWHERE)) ||
		    found.effects & BRANCHES)
			furthest = MAX(furthest, code.at);
	}
	return code.at - start;
}
