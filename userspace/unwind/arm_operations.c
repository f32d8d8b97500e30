// SPDX-License-Identifier: GPL-2.0
#include "unwind/arm_operations.h"

#define MAX_CASES 1024
#define MAX_CASE_DISTANCE (1 << 20)

static void jump(const struct arm_decoding *at, u8 number, bool is_return)
{
	at->found->flow = is_return ? LINK_RETURNS : LINK_JUMPS_ANYWHERE;
	at->found->jump_register = number;
}

void arm_write(const struct arm_decoding *at, u8 number)
{
	at->found->written |= 1U << number;
	if (number == ARM_PC)
		jump(at, ARM_PC, false);
}

void arm_add(const struct arm_decoding *at, u8 to, u8 from, s32 value)
{
	if (to == ARM_PC && from != ARM_PC && !value)
		jump(at, from, from == ARM_LR);
	else if (to == ARM_PC)
		arm_write(at, to);
	else if (from == ARM_PC)
		link_operate(at->found, LINK_SET_ADDRESS, to, 0, (s64)(at->pc + value));
	else
		link_operate(at->found, LINK_ADD, to, from, value);
}

void arm_combine(const struct arm_decoding *at, u8 kind, u8 to, u8 from, u8 other)
{
	if (to == ARM_PC || from == ARM_PC || other == ARM_PC)
		arm_write(at, to);
	else
		link_operate(at->found, kind, to, from, other);
}

static void read_literal(const struct arm_decoding *at, s32 offset, u32 size)
{
	at->found->data = at->pc + offset;
	at->found->data_size = size;
}

static void access_word(const struct arm_decoding *at, const struct arm_access *access, u8 number,
			s32 offset)
{
	struct link_instruction *found = at->found;

	if (access->has_offset && access->size >= 4 && access->base != ARM_PC) {
		link_operate(found, access->is_load ? LINK_LOAD : LINK_STORE, 1U << number,
			     access->base, offset);
		if (access->is_load && number == ARM_PC)
			jump(at, ARM_PC, access->base == ARM_SP);
	} else if (access->is_load && access->has_offset && access->size == 4 && number != ARM_PC) {
		link_operate(found, LINK_SET, number, 0,
			     (s32)code_bytes_at(at->code, at->pc + offset));
	} else if (access->is_load) {
		arm_write(at, number);
	}
}

void arm_access(const struct arm_decoding *at, struct arm_access access)
{
	s32 offset = access.is_post_indexed ? 0 : access.offset;
	/* The load that overwrites the base has to be the last. */
	bool second_leads = access.size == 8 && access.first == access.base;

	if (access.base == ARM_PC && (access.writes_back || !access.is_load)) {
		at->found->flow = LINK_INVALID;
		return;
	}
	if (access.base == ARM_PC && access.has_offset)
		read_literal(at, offset, access.size);
	if (second_leads)
		access_word(at, &access, access.second, offset + 4);
	access_word(at, &access, access.first, offset);
	if (access.size == 8 && !second_leads)
		access_word(at, &access, access.second, offset + 4);
	if (access.writes_back && access.has_offset)
		arm_add(at, access.base, access.base, access.offset);
	else if (access.writes_back)
		arm_write(at, access.base);
}

void arm_access_many(const struct arm_decoding *at, u32 code)
{
	bool is_load = code_bit(code, 20), goes_up = code_bit(code, 23);
	u32 list = (u16)code, base = code_field(code, 16, 4);
	s32 size = 4 * __builtin_popcount(list);
	s32 lowest = (goes_up ? 0 : -size) + (goes_up == code_bit(code, 24) ? 4 : 0);

	if (!list || base == ARM_PC || code_bit(code, 22)) {
		at->found->flow = LINK_INVALID;
		return;
	}
	link_operate(at->found, is_load ? LINK_LOAD : LINK_STORE, list, base, lowest);
	if (code_bit(code, 21) && !(is_load && code_bit(list, base)))
		arm_add(at, base, base, goes_up ? size : -size);
	if (is_load && code_bit(list, ARM_PC))
		jump(at, ARM_PC, true);
}

/* Floating point is among them: vpush, vldr, and vmov to the core's registers. */
void arm_coprocessor(const struct arm_decoding *at, u32 code)
{
	u8 base = code_field(code, 16, 4), first = code_field(code, 12, 4);
	s32 offset = (code_bit(code, 23) ? 4 : -4) * (s32)(u8)code;
	bool is_load = code_bit(code, 20);

	if (code_bit(code, 25)) {
		/* In place of the program counter, the flags are written. */
		if (is_load && code_bit(code, 4) && first != ARM_PC)
			arm_write(at, first);
	} else if (code_field(code, 21, 4) == 2) {
		at->found->written |= is_load ? 1U << first | 1U << base : 0;
	} else if (base == ARM_PC) {
		read_literal(at, offset, code_bit(code, 8) ? 8 : 4);
	} else if (code_bit(code, 21)) {
		arm_add(at, base, base, offset);
	}
}

static u32 entry_size(enum arm_table_form form)
{
	return form == ARM_TABLE_BYTES ? 1 : form == ARM_TABLE_HALVES ? 2 : 4;
}

u64 arm_case_target(const struct code_bytes *code, const struct link_instruction *jump, u32 number)
{
	u32 entry = code_bytes_at(code, jump->target + (u64)number * entry_size(jump->table_form));

	switch (jump->table_form) {
	case ARM_TABLE_BYTES:
		return jump->target + 2ULL * (u8)entry;
	case ARM_TABLE_HALVES:
		return jump->target + 2ULL * (u16)entry;
	case ARM_TABLE_DISTANCES:
		return (jump->target + (s32)entry) & ~1ULL;
	default:
		return entry & ~1U;
	}
}

/* A table ends, at the latest, where the first of its cases begins. */
void arm_switch(const struct arm_decoding *at, enum arm_table_form form, u64 table, u32 limit)
{
	struct link_instruction *found = at->found;
	u64 end = table + (u64)MIN(limit, MAX_CASES) * entry_size(form), next = table;

	found->table_form = form;
	found->target = table;
	for (; next < end; next += entry_size(form), found->nr_cases++) {
		u64 target = arm_case_target(at->code, found, found->nr_cases);

		if ((target >= table && target <= next) ||
		    target - table + MAX_CASE_DISTANCE > 2ULL * MAX_CASE_DISTANCE)
			break;
		if (target > table)
			end = MIN(end, target);
	}
	if (!found->nr_cases) {
		arm_write(at, ARM_PC);
		return;
	}
	found->flow = LINK_SWITCHES;
	found->data = table;
	found->data_size = next - table;
}
