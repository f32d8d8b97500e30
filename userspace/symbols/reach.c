// SPDX-License-Identifier: GPL-2.0
#include "symbols/reach.h"

#include <elf.h>

#include <stackwell/instruction.h>

#include "unwind/x86_decode.h"

static struct instruction x86_flow(struct cursor code, unsigned int word)
{
	struct x86_instruction found = x86_decode(cursor_here(&code), cursor_left(&code), word);
	s32 distance = (s32)(found.length + found.value);

	switch (found.action) {
	case X86_CALL:
		return (struct instruction){ CALLS, found.length, distance };
	case X86_BRANCH:
		return (struct instruction){ BRANCHES, found.length, distance };
	case X86_JUMP:
		return (struct instruction){ JUMPS, found.length, distance };
	case X86_INVALID:
	case X86_JUMP_INDIRECT:
	case X86_RETURN:
	case X86_TRAP:
		return (struct instruction){ LEADS_ANYWHERE, found.length, 0 };
	default:
		return (struct instruction){ 0, found.length, 0 };
	}
}

static struct instruction next_instruction(unsigned int machine, struct cursor code)
{
	static const struct {
		unsigned int machine;
		const struct isa *isa;
	} with_link[] = { { EM_AARCH64, &isa_arm64 },
			  { EM_RISCV, &isa_riscv64 },
			  { EM_PPC64, &isa_ppc64 },
			  { EM_S390, &isa_s390x } };

	if (machine == EM_X86_64 || machine == EM_386)
		return x86_flow(code, machine == EM_386 ? 4 : 8);
	for (size_t i = 0; i < ARRAY_SIZE(with_link); i++) {
		if (with_link[i].machine == machine)
			return instruction_from(
				with_link[i].isa,
				cursor_integer(&code, MIN(cursor_left(&code), sizeof(u64))));
	}
	return (struct instruction){ LEADS_ANYWHERE, 1, 0 };
}

u64 code_reach(unsigned int machine, struct cursor code)
{
	u64 furthest = code.at, start = code.at;

	while (code.at <= furthest && code.at < code.size) {
		struct instruction found = next_instruction(machine, code);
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
