// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_callees.h"

#include "unwind/x86_code.h"

#define MAX_NESTING 8

enum verdict {
	NOT_SEARCHED,
	UNPROVED,
	PROVED
};

/* Goes through the instructions that can be reached from one, in no order. */
struct search {
	struct x86_callees *callees;
	u32 number;
	VECTOR(u64) pending;
	u64 address; /* of @instruction */
	struct x86_instruction instruction;
	bool goes_on; /* with the next instruction; the searcher may clear it */
};

static void branch_to(struct search *search, u64 address)
{
	u32 *visited = map_slot(&search->callees->visited, address, search->number);

	if (!*visited)
		*vector_push(&search->pending) = address;
	*visited = 1;
}

static struct search search_from(struct x86_callees *callees, u64 address)
{
	struct search search = { .callees = callees, .number = callees->searches++ };

	branch_to(&search, address);
	return search;
}

static u64 target_of(const struct search *search)
{
	return search->address + search->instruction.length + search->instruction.value;
}

static bool calls_directly(const struct search *search)
{
	const struct code_bytes *region = search->callees->region;

	return region->bytes[search->address - region->start] == X86_DIRECT_CALL;
}

static bool search_next(struct search *search)
{
	struct x86_callees *callees = search->callees;
	u8 action;

	if (!callees->steps_left || (!search->goes_on && !search->pending.count))
		return false;
	callees->steps_left--;
	search->address = search->goes_on ? search->address + search->instruction.length :
					    search->pending.items[--search->pending.count];
	search->instruction = x86_decode_in(callees->isa, callees->region, search->address);
	action = search->instruction.action;
	if (action == X86_BRANCH || action == X86_JUMP)
		branch_to(search, target_of(search));
	search->goes_on = action != X86_INVALID && action < X86_JUMP;
	return true;
}

static bool returns(struct x86_callees *callees, u64 address, int nesting)
{
	u32 verdict = map_get(&callees->verdicts, address, 0);
	struct search search;

	if (verdict || nesting == MAX_NESTING)
		return verdict == PROVED;
	*map_slot(&callees->verdicts, address, 0) = verdict = UNPROVED;
	search = search_from(callees, address);
	while (verdict != PROVED && search_next(&search)) {
		if (search.instruction.action == X86_RETURN)
			verdict = PROVED;
		else if (search.instruction.action == X86_CALL)
			search.goes_on = calls_directly(&search) &&
					 returns(callees, target_of(&search), nesting + 1);
	}
	vector_free(&search.pending);
	*map_slot(&callees->verdicts, address, 0) = verdict;
	return verdict == PROVED;
}

bool x86_callee_returns(struct x86_callees *callees, u64 address)
{
	return returns(callees, address, 0);
}

static bool may_change(const struct x86_instruction *instruction, u8 reg)
{
	switch (instruction->action) {
	case X86_INVALID:
	case X86_JUMP_INDIRECT:
		return true;
	case X86_POP:
		return instruction->reg == reg;
	default:
		return instruction->written >> reg & 1;
	}
}

bool x86_callee_keeps(struct x86_callees *callees, u64 address, u8 reg)
{
	struct search search = search_from(callees, address);
	bool keeps = true;

	while (keeps && search_next(&search)) {
		keeps = !may_change(&search.instruction, reg);
		if (search.instruction.action == X86_CALL) {
			keeps = calls_directly(&search);
			branch_to(&search, target_of(&search));
		}
	}
	vector_free(&search.pending);
	return keeps && callees->steps_left;
}

void x86_callees_deinit(struct x86_callees *callees)
{
	map_free(&callees->verdicts);
	map_free(&callees->visited);
}
