// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_landing.h"

#include "unwind/x86_code.h"

#define MAX_INSTRUCTIONS 48
#define MAX_OFFSET (1 << 20)

enum value_kind {
	VALUE_UNKNOWN,
	VALUE_SUM, /* @reg + @offset */
	VALUE_IN_MEMORY /* at that sum */
};

/* In terms of the registers and the memory as they were at the first instruction. */
struct value {
	u8 kind;
	u8 reg;
	s32 offset;
};

struct future {
	int word;
	struct value registers[X86_REGISTERS];
	struct value pc;
	u32 nr_stores;
	struct {
		struct value address;
		struct value value;
	} stores[MAX_INSTRUCTIONS];
};

static struct value sum(const struct future *future, u8 reg, s64 added)
{
	struct value value = { VALUE_UNKNOWN };

	if (reg < X86_REGISTERS && (future->registers[reg].kind == VALUE_SUM || !added) &&
	    added > -MAX_OFFSET && added < MAX_OFFSET) {
		value = future->registers[reg];
		value.offset += (s32)added;
	}
	return value;
}

static struct value load(const struct future *future, struct value address)
{
	if (address.kind != VALUE_SUM)
		return (struct value){ VALUE_UNKNOWN };
	for (u32 i = future->nr_stores; i--;) {
		const struct value *stored_at = &future->stores[i].address;

		if (stored_at->kind == VALUE_SUM && stored_at->reg == address.reg &&
		    stored_at->offset == address.offset)
			return future->stores[i].value;
	}
	address.kind = VALUE_IN_MEMORY;
	return address;
}

static void store(struct future *future, struct value address, u8 reg)
{
	future->stores[future->nr_stores].address = address;
	future->stores[future->nr_stores++].value = sum(future, reg, 0);
}

static struct value pop(struct future *future)
{
	struct value value = load(future, future->registers[X86_SP]);

	future->registers[X86_SP] = sum(future, X86_SP, future->word);
	return value;
}

static void run(struct future *future, const struct x86_instruction *instruction)
{
	struct value *registers = future->registers;
	struct value operand = sum(future, instruction->base, instruction->value);

	if (instruction->action == X86_PUSH) {
		store(future, sum(future, X86_SP, -future->word), instruction->reg);
		registers[X86_SP] = sum(future, X86_SP, -future->word);
	} else if (instruction->action == X86_POP) {
		operand = pop(future);
		if (instruction->reg < X86_REGISTERS)
			registers[instruction->reg] = operand;
	} else if (instruction->move == X86_STORE) {
		store(future, operand, instruction->reg);
	} else if (instruction->move) {
		registers[instruction->reg] =
			instruction->move == X86_LOAD ? load(future, operand) : operand;
	} else {
		for (u32 left = instruction->written; left; left &= left - 1)
			registers[__builtin_ctz(left)].kind = VALUE_UNKNOWN;
	}
}

/* Any one path tells where all lead. Leaves the pc unknown if it does not come to an end. */
static void run_to_end(struct future *future, const struct isa *isa, const struct code_bytes *code,
		       u64 address)
{
	for (int count = 0; count < MAX_INSTRUCTIONS; count++) {
		struct x86_instruction instruction = x86_decode_in(isa, code, address);

		address += instruction.length;
		switch (instruction.action) {
		case X86_BRANCH:
			address += MAX(instruction.value, 0);
			break;
		case X86_JUMP:
			address += instruction.value;
			break;
		case X86_RETURN:
			future->pc = pop(future);
			return;
		case X86_JUMP_INDIRECT:
			future->pc = instruction.reg < X86_REGISTERS ?
					     future->registers[instruction.reg] :
					     load(future,
						  sum(future, instruction.base, instruction.value));
			return;
		case X86_INVALID:
		case X86_LEAVE:
		case X86_CALL:
		case X86_TRAP:
			return;
		default:
			run(future, &instruction);
		}
	}
}

static u8 place_of(const struct isa *isa, struct stackwell_rule *rule, enum stackwell_tracked which,
		   struct value value)
{
	u8 number = x86_dwarf_number(isa, value.reg);

	if (value.kind == VALUE_SUM && !value.offset) {
		rule->where[which] = number;
		return STACKWELL_SAVED_IN_REGISTER;
	}
	if (value.kind != VALUE_IN_MEMORY)
		return STACKWELL_SAVED_NOWHERE;
	if (number == rule->cfa_register && !rule->addend) {
		rule->where[which] = value.offset - rule->cfa_offset;
		return STACKWELL_SAVED_AT_CFA;
	}
	for (unsigned int i = 0; i < which; i++) {
		if (rule->saved[i] == STACKWELL_SAVED_AT_OTHER && rule->other_register != number)
			return STACKWELL_SAVED_NOWHERE;
	}
	rule->other_register = number;
	rule->where[which] = value.offset;
	return STACKWELL_SAVED_AT_OTHER;
}

bool x86_landing_rule(const struct isa *isa, const struct code_bytes *code, u64 address,
		      struct stackwell_rule *rule)
{
	struct stackwell_rule found = { .kind = STACKWELL_RULE_RESUME };
	struct future future = { .word = isa->word };
	const struct value *sp = &future.registers[X86_SP];
	const struct value *tracked[STACKWELL_TRACKED_COUNT] = {
		[STACKWELL_TRACKED_RA] = &future.pc,
		[STACKWELL_TRACKED_FP] = &future.registers[X86_BP],
		[STACKWELL_TRACKED_AUX] = &future.registers[X86_BX],
	};

	for (int reg = 0; reg < X86_REGISTERS; reg++)
		future.registers[reg] = (struct value){ VALUE_SUM, reg, 0 };
	run_to_end(&future, isa, code, address);
	found.cfa_register = x86_dwarf_number(isa, sp->reg);
	found.cfa_offset = sp->offset;
	found.addend = sp->kind == VALUE_IN_MEMORY;
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++)
		found.saved[i] = place_of(isa, &found, i, *tracked[i]);
	if (sp->kind == VALUE_UNKNOWN ||
	    found.saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_NOWHERE)
		return false;
	*rule = found;
	return true;
}
