// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_state.h"

#include <stdint.h>
#include <string.h>

#define MAX_DEPTH (1 << 30)

/* What a slot holds if not a distance. */
#define UNCHANGED 0
#define LOST (-1)

/* All but bx, sp, bp and r12 to r15; in 32-bit code that is too many, which does no harm. */
#define CHANGED_BY_CALLS 0xfc7

static s32 *slot_of(struct x86_state *state, u8 reg)
{
	return reg == X86_BP ? &state->slot[SLOT_BP] : reg == X86_BX ? &state->slot[SLOT_BX] : NULL;
}

static void overwrite(struct x86_state *state, u8 reg)
{
	s32 *slot = slot_of(state, reg);

	if (slot && *slot == UNCHANGED)
		*slot = LOST;
	if (slot)
		state->changed |= 1U << (slot - state->slot);
	if (reg < X86_REGISTERS)
		state->points[reg] = 0;
	if (reg == X86_SP)
		state->kept = state->kept_at = 0;
}

/* The distance below the CFA of @added bytes above what is @distance below it; 0 if unknown. */
static s32 distance_plus(s32 distance, s64 added)
{
	return distance && distance - added > 0 && distance - added < MAX_DEPTH ? distance - added :
										  0;
}

static void lose_slot(struct x86_state *state, int index)
{
	state->slot[index] = state->changed >> index & 1 ? LOST : UNCHANGED;
}

static void set_depth(struct x86_state *state, s32 depth)
{
	state->depth = depth;
	for (int i = 0; depth && i < NR_SLOTS; i++) {
		if (state->slot[i] > depth)
			lose_slot(state, i);
	}
}

static void add_to_sp(struct x86_state *state, s64 added)
{
	set_depth(state, distance_plus(state->depth, added));
	if (state->kept && state->kept_at - added >= 0 && state->kept_at - added < MAX_DEPTH)
		state->kept_at -= (s32)added;
	else
		state->kept = state->kept_at = 0;
}

static void store(struct x86_state *state, u8 reg, u8 base, s64 offset)
{
	s32 *slot = slot_of(state, reg), distance = distance_plus(state->points[base], offset);

	if (slot && *slot == UNCHANGED && distance)
		*slot = distance;
	if (base != X86_SP || state->depth || offset < 0 || offset >= MAX_DEPTH)
		return;
	if (reg < X86_REGISTERS && state->points[reg] && !state->kept) {
		state->kept = state->points[reg];
		state->kept_at = (s32)offset;
	} else if (offset == state->kept_at) {
		state->kept = state->kept_at = 0;
	}
}

static void point(struct x86_state *state, u8 reg, s32 distance)
{
	overwrite(state, reg);
	if (reg == X86_SP)
		set_depth(state, distance);
	else if (reg < X86_REGISTERS)
		state->points[reg] = distance;
}

static void load(struct x86_state *state, u8 reg, u8 base, s64 offset)
{
	s32 *slot = slot_of(state, reg), distance = distance_plus(state->points[base], offset);
	bool restores = slot && distance && *slot == distance;

	point(state, reg, base == X86_SP && offset == state->kept_at ? state->kept : 0);
	if (restores) {
		*slot = UNCHANGED;
		state->changed &= ~(1U << (slot - state->slot));
	}
}

static void push(struct x86_state *state, u8 reg, int word)
{
	add_to_sp(state, -word);
	store(state, reg, X86_SP, 0);
}

static void pop(struct x86_state *state, u8 reg, int word)
{
	load(state, reg, X86_SP, 0);
	if (reg != X86_SP)
		add_to_sp(state, word);
}

static void apply_other(struct x86_state *state, const struct x86_instruction *instruction)
{
	if (instruction->move == X86_COPY)
		point(state, instruction->reg,
		      distance_plus(state->points[instruction->base], instruction->value));
	else if (instruction->move == X86_LOAD)
		load(state, instruction->reg, instruction->base, instruction->value);
	else if (instruction->move == X86_STORE)
		store(state, instruction->reg, instruction->base, instruction->value);
	for (u32 left = instruction->move ? 0 : instruction->written; left; left &= left - 1)
		overwrite(state, __builtin_ctz(left));
}

void x86_state_apply(struct x86_state *state, const struct x86_instruction *instruction, int word)
{
	switch (instruction->action) {
	case X86_PUSH:
		push(state, instruction->reg, word);
		break;
	case X86_LEAVE:
		point(state, X86_SP, state->frame);
		pop(state, X86_BP, word);
		break;
	case X86_POP:
		pop(state, instruction->reg, word);
		break;
	case X86_ADD_TO_SP:
		add_to_sp(state, instruction->value);
		break;
	case X86_CALL:
		apply_other(state, &(struct x86_instruction){ .written = CHANGED_BY_CALLS });
		break;
	case X86_NOP:
		break;
	default:
		apply_other(state, instruction);
	}
}

bool x86_states_agree(const struct x86_state *state, const struct x86_state *other)
{
	if (state->depth == other->depth && state->depth)
		return true;
	/* Only a frame that another register keeps can differ in depth. */
	if ((state->frame && state->frame == other->frame) ||
	    (state->kept && state->kept == other->kept && state->kept_at == other->kept_at))
		return true;
	for (int reg = 0; (!state->depth || !other->depth) && reg < X86_REGISTERS; reg++) {
		if (state->points[reg] && state->points[reg] == other->points[reg])
			return true;
	}
	return false;
}

bool x86_state_finds_frame(const struct x86_state *state)
{
	return x86_states_agree(state, state);
}

bool x86_state_merge(struct x86_state *state, const struct x86_state *other)
{
	struct x86_state before = *state;

	state->changed |= other->changed;
	state->doubtful &= other->doubtful;
	state->proves_nothing &= other->proves_nothing;
	for (int reg = 0; reg < X86_REGISTERS; reg++) {
		if (state->points[reg] != other->points[reg])
			state->points[reg] = 0;
	}
	if (state->kept != other->kept || state->kept_at != other->kept_at)
		state->kept = state->kept_at = 0;
	for (int i = 0; i < NR_SLOTS; i++) {
		if (state->slot[i] != other->slot[i])
			lose_slot(state, i);
	}
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): its union has no padding */
	return memcmp(state, &before, sizeof(before)) != 0;
}

bool x86_state_has_switched_stacks(const struct x86_state *state)
{
	return !state->depth && !state->frame && !state->points[X86_BX] && !state->kept &&
	       state->slot[SLOT_BP] > 0 && state->slot[SLOT_BX] > 0;
}

bool x86_state_is_in_frame(const struct x86_state *state, int word)
{
	return state->frame == 2 * word && state->slot[SLOT_BP] == state->frame;
}

/* A register that a walk does not follow serves only an interrupted frame, so it comes last. */
static void choose_base(const struct x86_state *state, const struct isa *isa,
			struct stackwell_rule *rule)
{
	static const u8 dwarf_numbers[X86_REGISTERS] = { 0, 2, 1,  3,  7,  6,  4,  5,
							 8, 9, 10, 11, 12, 13, 14, 15 };
	int reg = x86_state_is_in_frame(state, isa->word) ? X86_BP :
		  state->depth				  ? X86_SP :
		  state->frame				  ? X86_BP :
							    X86_BX;

	if (!state->points[reg] && state->kept && state->kept <= INT16_MAX) {
		rule->kind = STACKWELL_RULE_INDIRECT;
		rule->cfa_offset = state->kept_at;
		rule->addend = (s16)state->kept;
		return;
	}
	for (int next = 0; !state->points[reg] && next < X86_REGISTERS; next++)
		reg = next;
	rule->kind = state->points[reg] ? STACKWELL_RULE_OFFSET : STACKWELL_RULE_UNSUPPORTED;
	rule->cfa_register = isa->word == 8 ? dwarf_numbers[reg] : reg;
	rule->cfa_offset = state->points[reg];
}

struct stackwell_rule x86_state_rule(const struct x86_state *state, const struct isa *isa)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	choose_base(state, isa, &rule);
	for (int i = 0; i < NR_SLOTS; i++) {
		int which = i == SLOT_BP ? STACKWELL_TRACKED_FP : STACKWELL_TRACKED_AUX;

		if (state->slot[i] == LOST) {
			rule.saved[which] = STACKWELL_SAVED_NOWHERE;
		} else if (state->slot[i] != UNCHANGED) {
			rule.saved[which] = STACKWELL_SAVED_AT_CFA;
			rule.where[which] = -state->slot[i];
		}
	}
	return rule;
}
