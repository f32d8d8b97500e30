// SPDX-License-Identifier: GPL-2.0
#include "unwind/code_flow.h"

#include <endian.h>

#include "base/alloc.h"
#include "base/map.h"
#include "unwind/x86_code.h"

#define MAX_CALL_LENGTH 7 /* without prefixes */
#define MAX_FOLLOWED 4096 /* instructions */

u64 code_source_word(void *context, u64 address)
{
	const struct code_source *source = context;
	u64 bytes;

	source->read(source->context, address, (u8 *)&bytes, sizeof(bytes));
	return le64toh(bytes);
}

struct x86_instruction code_source_x86(const struct code_source *source, u64 address)
{
	u8 bytes[X86_MAX_LENGTH];

	source->read(source->context, address, bytes, sizeof(bytes));
	if (!bytes[0] && !bytes[1])
		return (struct x86_instruction){ .length = 1, .action = X86_INVALID };
	return x86_decode(bytes, sizeof(bytes), source->isa->word);
}

static struct instruction x86_instruction_at(const struct code_source *source, u64 address)
{
	struct x86_instruction found = code_source_x86(source, address);
	s32 distance = (s32)(found.length + (u64)found.value);

	switch (found.action) {
	case X86_CALL:
		if ((u8)code_source_word((void *)source, address + found.length - 5) !=
			    X86_DIRECT_CALL ||
		    !found.value)
			distance = 0;
		return (struct instruction){ CALLS, found.length, distance };
	case X86_BRANCH:
		return (struct instruction){ BRANCHES, found.length, distance };
	case X86_JUMP:
		return (struct instruction){ JUMPS, found.length, distance };
	case X86_RETURN:
	case X86_TRAP:
		return (struct instruction){ RETURNS, found.length, 0 };
	case X86_JUMP_INDIRECT:
	case X86_INVALID:
		return (struct instruction){ LEADS_ANYWHERE, found.length, 0 };
	default:
		return (struct instruction){ 0, found.length, 0 };
	}
}

struct instruction code_source_instruction(const struct code_source *source, u64 address)
{
	if (source->isa->link == NO_REGISTER)
		return x86_instruction_at(source, address);
	return instruction_from(source->isa, code_source_word((void *)source, address));
}

static struct call call_of(struct instruction instruction, u64 address)
{
	return (struct call){ instruction.distance ? CALL_DIRECT : CALL_INDIRECT,
			      address + instruction.distance, address + instruction.length };
}

/* Where the bytes can be read in two ways, the one that tells less is taken. */
struct call code_flow_call_before(const struct code_source *source, u64 return_address)
{
	struct call found = { .kind = CALL_NONE };

	for (u32 length = 2; length <= MAX_CALL_LENGTH && found.kind != CALL_INDIRECT; length++) {
		struct instruction call = code_source_instruction(source, return_address - length);

		if (call.effects & CALLS && call.length == length)
			found = call_of(call, return_address - length);
	}
	return found;
}

struct reach code_flow_reach(const struct code_source *source, u64 from, u64 goal)
{
	AUTO_FREE VECTOR(u64) untried = { 0 };
	struct reach reach = { 0 };
	struct map seen = { 0 };

	*vector_push(&untried) = from;
	while (untried.count && !reach.has_goal && seen.count < MAX_FOLLOWED) {
		u64 address = untried.items[--untried.count];
		struct instruction next;

		if ((*map_slot(&seen, address, 0))++)
			continue;
		next = code_source_instruction(source, address);
		reach.has_goal = goal - address < next.length;
		reach.is_open |= next.effects & LEADS_ANYWHERE;
		if (next.effects & CALLS) {
			reach.nr_calls++;
			reach.last_call = call_of(next, address);
		}
		if (next.effects & (JUMPS | BRANCHES))
			*vector_push(&untried) = address + next.distance;
		if (!(next.effects & (JUMPS | RETURNS | LEADS_ANYWHERE)))
			*vector_push(&untried) = address + next.length;
	}
	reach.is_open |= untried.count;
	map_free(&seen);
	return reach;
}
