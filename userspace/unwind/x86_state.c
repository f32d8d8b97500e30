// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_state.h"

#include <string.h>

#define MAX_DEPTH (1 << 30)

/* What a slot holds if not a distance. */
#define UNCHANGED 0
#define LOST (-1)

static s32 *slot_of(struct x86_state *state, u8 reg)
{
	return reg == X86_BP ? &state->slot[SLOT_BP] : reg == X86_BX ? &state->slot[SLOT_BX] : NULL;
}

static void overwrite(struct x86_state *state, u8 reg)
{
	s32 *slot = slot_of(state, reg);

	if (slot && *slot == UNCHANGED)
		*slot = LOST;
	if (reg == X86_BP)
		state->frame = 0;
	if (reg == X86_SP)
		state->depth = 0;
}

/* The distance below the CFA of @added bytes above what is @distance below it; 0 if unknown. */
static s32 distance_plus(s32 distance, s64 added)
{
	return distance && distance - added > 0 && distance - added < MAX_DEPTH ? distance - added :
										  0;
}

static void set_depth(struct x86_state *state, s32 depth)
{
	state->depth = depth;
	for (int i = 0; depth && i < NR_SLOTS; i++) {
		if (state->slot[i] > depth)
			state->slot[i] = LOST;
	}
}

static void push(struct x86_state *state, u8 reg, int word)
{
	s32 *slot = slot_of(state, reg);

	set_depth(state, distance_plus(state->depth, -word));
	if (slot && *slot == UNCHANGED)
		*slot = state->depth;
}

static void pop(struct x86_state *state, u8 reg, int word)
{
	s32 *slot = slot_of(state, reg);

	overwrite(state, reg);
	if (slot && state->depth && *slot == state->depth)
		*slot = UNCHANGED;
	set_depth(state, distance_plus(state->depth, word));
}

void x86_state_apply(struct x86_state *state, const struct x86_instruction *instruction, int word)
{
	switch (instruction->action) {
	case X86_PUSH:
		push(state, instruction->reg, word);
		break;
	case X86_LEAVE:
		set_depth(state, state->frame);
		pop(state, X86_BP, word);
		break;
	case X86_POP:
		pop(state, instruction->reg, word);
		break;
	case X86_ADD_TO_SP:
		set_depth(state, distance_plus(state->depth, instruction->value));
		break;
	case X86_BP_TO_SP:
		set_depth(state, distance_plus(state->frame, instruction->value));
		break;
	case X86_SP_TO_BP:
		overwrite(state, X86_BP);
		state->frame = distance_plus(state->depth, instruction->value);
		break;
	default:
		for (int reg = X86_BX; reg <= X86_BP; reg++) {
			if (instruction->written >> reg & 1)
				overwrite(state, reg);
		}
	}
}

bool x86_state_merge(struct x86_state *state, const struct x86_state *other)
{
	struct x86_state before = *state;

	state->doubtful &= other->doubtful;
	state->proves_nothing &= other->proves_nothing;
	if (state->depth != other->depth)
		state->depth = 0;
	if (state->frame != other->frame)
		state->frame = 0;
	for (int i = 0; i < NR_SLOTS; i++) {
		if (state->slot[i] != other->slot[i])
			state->slot[i] = LOST;
	}
	return memcmp(state, &before, sizeof(before)) != 0;
}

bool x86_state_is_in_frame(const struct x86_state *state, int word)
{
	return state->frame == 2 * word && state->slot[SLOT_BP] == state->frame;
}

struct stackwell_rule x86_state_rule(const struct x86_state *state, const struct isa *isa)
{
	struct stackwell_rule rule = rule_at_entry(isa);

	rule.cfa_register = state->frame ? isa->fp : isa->sp;
	rule.cfa_offset = state->frame ? state->frame : state->depth;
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
