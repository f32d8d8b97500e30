// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_state.h"

#include <stdint.h>
#include <string.h>

#define MAX_DEPTH (1 << 30)

static s32 *slot_of(struct x86_state *state, u8 reg)
{
	return reg == X86_BP ? &state->slot[SLOT_BP] : reg == X86_BX ? &state->slot[SLOT_BX] : NULL;
}

static struct x86_kept *kept_by(struct x86_state *state, u8 reg)
{
	return reg == X86_SP ? &state->by_sp : reg == X86_BP ? &state->by_bp : NULL;
}

/* As seen from @added bytes above the register that @kept, which may be NULL, is seen from. */
static struct x86_kept kept_plus(const struct x86_kept *kept, s64 added)
{
	if (!kept || !kept->distance || kept->at - added < 0 || kept->at - added >= MAX_DEPTH)
		return (struct x86_kept){ 0 };
	return (struct x86_kept){ kept->distance, (s32)(kept->at - added) };
}

static bool keep_the_same(const struct x86_kept *kept, const struct x86_kept *other)
{
	return kept->distance && kept->distance == other->distance && kept->at == other->at;
}

static void overwrite(struct x86_state *state, u8 reg)
{
	s32 *slot = slot_of(state, reg);

	if (slot && *slot == SLOT_UNCHANGED)
		*slot = SLOT_LOST;
	if (slot)
		state->changed |= 1U << (slot - state->slot);
	if (reg < X86_REGISTERS)
		state->points[reg] = 0;
	if (kept_by(state, reg))
		*kept_by(state, reg) = (struct x86_kept){ 0 };
}

/* The distance below the CFA of @added bytes above what is @distance below it; 0 if unknown. */
static s32 distance_plus(s32 distance, s64 added)
{
	return distance && distance - added > 0 && distance - added < MAX_DEPTH ? distance - added :
										  0;
}

static void lose_slot(struct x86_state *state, int index)
{
	state->slot[index] = state->changed >> index & 1 ? SLOT_LOST : SLOT_UNCHANGED;
}

static void set_depth(struct x86_state *state, s32 depth)
{
	state->depth = depth;
	state->is_elsewhere &= !depth;
	for (int i = 0; depth && i < NR_SLOTS; i++) {
		if (state->slot[i] > depth)
			lose_slot(state, i);
	}
}

static void add_to_sp(struct x86_state *state, s64 added)
{
	set_depth(state, distance_plus(state->depth, added));
	state->by_sp = kept_plus(&state->by_sp, added);
}

static void store(struct x86_state *state, u8 reg, u8 base, s64 offset)
{
	s32 *slot = slot_of(state, reg), distance = distance_plus(state->points[base], offset);

	if (slot && *slot == SLOT_UNCHANGED && distance)
		*slot = distance;
	if (base != X86_SP || state->depth || offset < 0 || offset >= MAX_DEPTH)
		return;
	if (reg < X86_REGISTERS && state->points[reg] && !state->by_sp.distance)
		state->by_sp = (struct x86_kept){ state->points[reg], (s32)offset };
	else if (offset == state->by_sp.at)
		state->by_sp = (struct x86_kept){ 0 };
}

static void point(struct x86_state *state, u8 reg, s32 distance)
{
	overwrite(state, reg);
	if (reg == X86_SP)
		set_depth(state, distance);
	else if (reg < X86_REGISTERS)
		state->points[reg] = distance;
}

static void copy(struct x86_state *state, u8 reg, u8 base, s64 added)
{
	struct x86_kept kept = kept_plus(kept_by(state, base), added);

	state->is_elsewhere |= reg == X86_SP && base != X86_BP;
	point(state, reg, distance_plus(state->points[base], added));
	if (kept_by(state, reg))
		*kept_by(state, reg) = kept;
}

static void load(struct x86_state *state, u8 reg, u8 base, s64 offset)
{
	s32 *slot = slot_of(state, reg), distance = distance_plus(state->points[base], offset);
	bool restores = slot && distance && *slot == distance;
	struct x86_kept kept = kept_plus(kept_by(state, base), offset);

	state->is_elsewhere |= reg == X86_SP;
	point(state, reg, kept.at ? 0 : kept.distance);
	if (restores) {
		*slot = SLOT_UNCHANGED;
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
		copy(state, instruction->reg, instruction->base, instruction->value);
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
		copy(state, X86_SP, X86_BP, 0);
		pop(state, X86_BP, word);
		break;
	case X86_POP:
		pop(state, instruction->reg, word);
		break;
	case X86_ADD_TO_SP:
		add_to_sp(state, instruction->value);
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
	    keep_the_same(&state->by_sp, &other->by_sp) ||
	    keep_the_same(&state->by_bp, &other->by_bp))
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
	state->is_elsewhere |= other->is_elsewhere;
	state->was_deeper &= other->was_deeper;
	state->doubtful &= other->doubtful;
	state->proves_nothing &= other->proves_nothing;
	for (int reg = 0; reg < X86_REGISTERS; reg++) {
		if (state->points[reg] != other->points[reg])
			state->points[reg] = 0;
	}
	if (!keep_the_same(&state->by_sp, &other->by_sp))
		state->by_sp = (struct x86_kept){ 0 };
	if (!keep_the_same(&state->by_bp, &other->by_bp))
		state->by_bp = (struct x86_kept){ 0 };
	for (int i = 0; i < NR_SLOTS; i++) {
		if (state->slot[i] != other->slot[i])
			lose_slot(state, i);
	}
	/* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): its union has no padding */
	return memcmp(state, &before, sizeof(before)) != 0;
}

bool x86_state_is_in_frame(const struct x86_state *state, int word)
{
	return state->frame == 2 * word && state->slot[SLOT_BP] == state->frame;
}

/* A register that a walk does not follow serves only an interrupted frame, so it comes last. */
static void choose_base(const struct x86_state *state, const struct isa *isa,
			struct stackwell_rule *rule)
{
	const struct x86_kept *kept = state->by_sp.distance ? &state->by_sp : &state->by_bp;
	int reg = x86_state_is_in_frame(state, isa->word) ? X86_BP :
		  state->depth				  ? X86_SP :
		  state->frame				  ? X86_BP :
							    X86_BX;

	if (!state->points[reg] && kept->distance && kept->distance <= INT16_MAX) {
		rule->kind = STACKWELL_RULE_INDIRECT;
		rule->cfa_register = kept == &state->by_sp ? isa->sp : isa->fp;
		rule->cfa_offset = kept->at;
		rule->addend = (s16)kept->distance;
		return;
	}
	for (int next = 0; !state->points[reg] && next < X86_REGISTERS; next++)
		reg = next;
	rule->kind = state->points[reg] ? STACKWELL_RULE_OFFSET : STACKWELL_RULE_UNSUPPORTED;
	rule->cfa_register = x86_dwarf_number(isa, reg);
	rule->cfa_offset = state->points[reg];
}

struct stackwell_rule x86_state_rule(const struct x86_state *state, const struct isa *isa)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	choose_base(state, isa, &rule);
	if (state->is_elsewhere)
		rule_allow_other_stack(&rule);
	for (int i = 0; i < NR_SLOTS; i++) {
		int which = i == SLOT_BP ? STACKWELL_TRACKED_FP : STACKWELL_TRACKED_AUX;

		if (state->slot[i] == SLOT_LOST) {
			rule.saved[which] = STACKWELL_SAVED_NOWHERE;
		} else if (state->slot[i] != SLOT_UNCHANGED) {
			rule.saved[which] = STACKWELL_SAVED_AT_CFA;
			rule.where[which] = -state->slot[i];
		}
	}
	return rule;
}
