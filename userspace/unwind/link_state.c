// SPDX-License-Identifier: GPL-2.0
#include "unwind/link_state.h"

#include <string.h>

#define MAX_FRAME_BYTES (1 << 30)

static const struct link_value unknown;

static u8 home_of(const struct isa *isa, enum stackwell_tracked which)
{
	if (which == STACKWELL_TRACKED_RA)
		return isa->link;
	return which == STACKWELL_TRACKED_FP ? isa->fp : isa->aux;
}

struct link_frame link_frame_at_entry(const struct link_decoder *decoder, u8 encoding)
{
	struct link_frame frame = { .fp = LINK_NO_OFFSET,
				    .fp_register = decoder->encodings[encoding].frame_pointer };

	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++)
		frame.holders[i] = home_of(decoder->isa, i);
	return frame;
}

bool link_frame_from_rule(const struct link_decoder *decoder, u8 encoding,
			  const struct stackwell_rule *rule, struct link_frame *frame)
{
	*frame = link_frame_at_entry(decoder, encoding);
	frame->sp = rule->cfa_register == decoder->isa->sp ? -rule->cfa_offset : LINK_NO_OFFSET;
	frame->fp = rule->cfa_register == frame->fp_register ? -rule->cfa_offset : LINK_NO_OFFSET;
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (rule->saved[i] == STACKWELL_SAVED_UNCHANGED)
			continue;
		if (rule->saved[i] != STACKWELL_SAVED_AT_CFA || rule->where[i] >= 0)
			return false;
		frame->slots[i] = rule->where[i];
		frame->holders[i] = NO_REGISTER;
	}
	return link_frame_has_base(frame);
}

bool link_frame_is_given_up(const struct isa *isa, const struct link_frame *frame)
{
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (frame->holders[i] != home_of(isa, i))
			return false;
	}
	return !frame->sp;
}

bool link_frame_has_base(const struct link_frame *frame)
{
	return frame->sp != LINK_NO_OFFSET || frame->fp != LINK_NO_OFFSET;
}

bool link_frame_has(const struct link_frame *frame, enum stackwell_tracked which)
{
	return frame->slots[which] || frame->holders[which] != NO_REGISTER;
}

bool link_frame_meet(struct link_frame *frame, const struct link_frame *other)
{
	bool has_return = link_frame_has(frame, STACKWELL_TRACKED_RA) ||
			  link_frame_has(other, STACKWELL_TRACKED_RA);

	if (frame->sp != other->sp)
		frame->sp = LINK_NO_OFFSET;
	if (frame->fp != other->fp)
		frame->fp = LINK_NO_OFFSET;
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (frame->slots[i] != other->slots[i])
			frame->slots[i] = 0;
		if (frame->holders[i] != other->holders[i])
			frame->holders[i] = NO_REGISTER;
	}
	return link_frame_has_base(frame) &&
	       link_frame_has(frame, STACKWELL_TRACKED_RA) == has_return;
}

/* A slot comes before a register, since a call's rule serves while its callee runs too. */
bool link_frame_rule(const struct isa *isa, const struct link_frame *frame, bool prefers_fp,
		     struct stackwell_rule *rule)
{
	bool by_fp = frame->fp != LINK_NO_OFFSET && (prefers_fp || frame->sp == LINK_NO_OFFSET);

	*rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_OFFSET,
					 .cfa_register = by_fp ? frame->fp_register : isa->sp,
					 .cfa_offset = by_fp ? -frame->fp : -frame->sp };
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (frame->slots[i]) {
			rule->saved[i] = STACKWELL_SAVED_AT_CFA;
			rule->where[i] = frame->slots[i];
		} else if (frame->holders[i] == home_of(isa, i)) {
			rule->saved[i] = STACKWELL_SAVED_UNCHANGED;
		} else if (frame->holders[i] == NO_REGISTER) {
			rule->saved[i] = STACKWELL_SAVED_NOWHERE;
		} else {
			rule->saved[i] = STACKWELL_SAVED_IN_REGISTER;
			rule->where[i] = frame->holders[i];
		}
	}
	return link_frame_has_base(frame) && link_frame_has(frame, STACKWELL_TRACKED_RA);
}

void link_state_init(struct link_state *state, const struct isa *isa,
		     const struct link_frame *frame)
{
	memset(state, 0, sizeof(*state));
	if (frame->sp != LINK_NO_OFFSET)
		state->registers[isa->sp] = (struct link_value){ VALUE_ON_STACK, frame->sp };
	if (frame->fp != LINK_NO_OFFSET)
		state->registers[frame->fp_register] =
			(struct link_value){ VALUE_ON_STACK, frame->fp };
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		state->slots[i] = frame->slots[i];
		if (frame->holders[i] != NO_REGISTER)
			state->registers[frame->holders[i]] =
				(struct link_value){ VALUE_CALLERS, i };
	}
}

static s32 offset_in(const struct link_state *state, u8 number)
{
	const struct link_value *value = &state->registers[number];

	return value->kind == VALUE_ON_STACK ? value->number : LINK_NO_OFFSET;
}

static bool holds(const struct link_state *state, u8 number, enum stackwell_tracked which)
{
	return state->registers[number].kind == VALUE_CALLERS &&
	       state->registers[number].number == (s32)which;
}

static u8 holder_of(const struct link_state *state, u8 home, enum stackwell_tracked which)
{
	if (home == NO_REGISTER || holds(state, home, which))
		return home;
	for (u8 number = 0; !state->slots[which] && number < STACKWELL_NR_REGISTERS; number++) {
		if (holds(state, number, which))
			return number;
	}
	return NO_REGISTER;
}

struct link_frame link_state_frame(const struct link_state *state,
				   const struct link_decoder *decoder, u8 encoding)
{
	struct link_frame frame = { .sp = offset_in(state, decoder->isa->sp),
				    .fp_register = decoder->encodings[encoding].frame_pointer };

	frame.fp = offset_in(state, frame.fp_register);
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		frame.slots[i] = state->slots[i];
		frame.holders[i] = holder_of(state, home_of(decoder->isa, i), i);
	}
	return frame;
}

static struct link_value plus(struct link_value value, s64 added)
{
	s64 sum = value.number + added;

	if (!added)
		return value;
	if (value.kind == VALUE_IN_CODE)
		return (struct link_value){ VALUE_IN_CODE, (s32)sum };
	if ((value.kind != VALUE_CONSTANT && value.kind != VALUE_ON_STACK) ||
	    sum <= -MAX_FRAME_BYTES || sum >= MAX_FRAME_BYTES)
		return unknown;
	return (struct link_value){ value.kind, (s32)sum };
}

static struct link_value result_of(const struct link_state *state,
				   const struct link_operation *operation)
{
	struct link_value from = state->registers[operation->from];
	struct link_value other = state->registers[(u64)operation->value % STACKWELL_NR_REGISTERS];
	const struct link_value zero = { VALUE_CONSTANT, 0 };

	switch (operation->kind) {
	case LINK_SET:
		return plus(zero, operation->value);
	case LINK_SET_ADDRESS:
		return (struct link_value){ VALUE_IN_CODE, (s32)operation->value };
	case LINK_ADD:
		return plus(from, operation->value);
	case LINK_OR:
		return from.kind == VALUE_CONSTANT ? plus(zero, from.number | operation->value) :
						     unknown;
	case LINK_SUM:
		if (from.kind == VALUE_CONSTANT)
			return plus(other, from.number);
		return other.kind == VALUE_CONSTANT ? plus(from, other.number) : unknown;
	default:
		return other.kind == VALUE_CONSTANT ? plus(from, -(s64)other.number) : unknown;
	}
}

static void load(struct link_state *state, u8 number, struct link_value address)
{
	state->registers[number] = unknown;
	for (int i = 0; address.kind == VALUE_ON_STACK && i < STACKWELL_TRACKED_COUNT; i++) {
		if (state->slots[i] && state->slots[i] == address.number)
			state->registers[number] = (struct link_value){ VALUE_CALLERS, i };
	}
}

static void store(struct link_state *state, u8 number, struct link_value address)
{
	for (int i = 0; address.kind == VALUE_ON_STACK && i < STACKWELL_TRACKED_COUNT; i++) {
		if (state->slots[i] == address.number)
			state->slots[i] = 0;
		if (!state->slots[i] && address.number < 0 && holds(state, number, i))
			state->slots[i] = address.number;
	}
}

static bool transfer(struct link_state *state, const struct isa *isa,
		     const struct link_operation *operation)
{
	struct link_value address = plus(state->registers[operation->from], operation->value);

	for (u32 left = operation->to; left; left &= left - 1) {
		u8 number = __builtin_ctz(left);

		if (operation->kind == LINK_LOAD)
			load(state, number, address);
		else if (state->registers[number].kind == VALUE_STALE_LINK &&
			 operation->from == isa->sp)
			return false;
		else
			store(state, number, address);
		address = plus(address, isa->word);
	}
	return true;
}

/* Its size may be a constant on this path alone, and paths are not told apart by constants. */
static bool is_alloca(const struct link_state *state, const struct isa *isa, u8 frame_pointer,
		      const struct link_operation *operation)
{
	return operation->kind == LINK_DIFFERENCE && operation->from == isa->sp &&
	       offset_in(state, frame_pointer) != LINK_NO_OFFSET;
}

bool link_state_run(struct link_state *state, const struct link_decoder *decoder, u8 encoding,
		    const struct link_instruction *instruction)
{
	const struct isa *isa = decoder->isa;
	s32 sp;

	for (int i = 0; i < instruction->nr_operations; i++) {
		const struct link_operation *operation = &instruction->operations[i];

		if (operation->kind == LINK_LOAD || operation->kind == LINK_STORE) {
			if (!transfer(state, isa, operation))
				return false;
		} else if (is_alloca(state, isa, decoder->encodings[encoding].frame_pointer,
				     operation)) {
			state->registers[operation->to] = unknown;
		} else {
			state->registers[operation->to] = result_of(state, operation);
		}
	}
	for (u32 left = instruction->written; left; left &= left - 1)
		state->registers[__builtin_ctz(left)] = unknown;
	/* A signal may overwrite what is below the stack pointer. */
	sp = offset_in(state, isa->sp);
	for (int i = 0; sp != LINK_NO_OFFSET && i < STACKWELL_TRACKED_COUNT; i++) {
		if (state->slots[i] < sp - isa->red_zone)
			state->slots[i] = 0;
	}
	return true;
}

void link_state_return_from_call(struct link_state *state, const struct link_decoder *decoder)
{
	for (u32 left = ~decoder->preserved; left; left &= left - 1)
		state->registers[__builtin_ctz(left)] = unknown;
	state->registers[decoder->isa->link].kind = VALUE_STALE_LINK;
}

void link_state_meet(struct link_state *state, const struct link_state *other)
{
	for (int i = 0; i < STACKWELL_NR_REGISTERS; i++) {
		if (memcmp(&state->registers[i], &other->registers[i], sizeof(unknown)) != 0)
			state->registers[i] = unknown;
	}
	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (state->slots[i] != other->slots[i])
			state->slots[i] = 0;
	}
}
