// SPDX-License-Identifier: GPL-2.0
#include "symbols/reach.h"

#include "unwind/arm_decode.h"
#include "unwind/code_flow.h"
#include "unwind/machine.h"

static const struct isa *isa_of(unsigned int machine)
{
	const struct machine *known = machine_by_elf_number(machine);

	return known ? known->isa : NULL;
}

static void read_code(void *code, u64 at, u8 *to, size_t size)
{
	struct cursor part = cursor_part(code, at, size);

	memset(to, 0, size);
	memcpy(to, cursor_here(&part), cursor_left(&part));
}

/* Moves @place on, for the sake of IT blocks. */
static struct instruction next_on_arm(const struct cursor *code, struct link_place *place)
{
	const struct code_bytes bytes = { 0, code->size, code->bytes };
	struct link_instruction found = { 0 };
	struct instruction next = { 0 };

	arm_decoder.decode(&bytes, *place, &found);
	if (found.flow == LINK_CALLS || found.flow == LINK_JUMPS) {
		next.effects = found.flow == LINK_CALLS ? CALLS :
			       found.condition		? BRANCHES :
							  JUMPS;
		next.distance = found.target ? (s32)(found.target - place->address) : 0;
	} else if (found.flow != LINK_GOES_ON && !found.condition) {
		next.effects = LEADS_ANYWHERE;
	}
	next.length = found.length;
	place->address += found.length;
	place->context = found.next_context;
	return next;
}

u64 code_reach(unsigned int machine, u8 encoding, struct cursor code)
{
	const struct code_source source = { isa_of(machine), &code, read_code };
	u64 furthest = code.at, start = code.at;
	struct link_place place = { code.at, encoding, 0 };

	while (source.isa && code.at <= furthest && code.at < code.size) {
		struct instruction found = machine == EM_ARM ?
						   next_on_arm(&code, &place) :
						   code_source_instruction(&source, code.at);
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
