/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run of ordinary x86-64 frames, at half of the step's cost. It stops before anything unusual and
 * leaves that frame to the step, whose results it must equal.
 */
#ifndef STACKWELL_FAST_STEPS_H
#define STACKWELL_FAST_STEPS_H

#include <stackwell/step.h>

#define RETURN_BELOW 8
#define RECORD_BYTES 16
#define STACK_ALIGNMENT 16
#define MAX_CELLS_OF_SHORTCUT 3

enum shortcut_kind {
	SHORTCUT_NONE,
	SHORTCUT_FROM_SP,
	SHORTCUT_WITH_SP, /* as FROM_SP, in code whose words have the stack pointer in them */
	SHORTCUT_FROM_FP,
	SHORTCUT_BY_RECORD, /* as FROM_FP, but nothing is known of the other register */
};

/* Returns whether a shortcut can find the register. */
static inline bool shortcut_place(const struct stackwell_rule *rule, enum stackwell_tracked which,
				  u8 *below)
{
	s64 bytes = -(s64)rule->where[which];

	if (rule->saved[which] == STACKWELL_SAVED_UNCHANGED)
		return true;
	*below = bytes;
	return rule->saved[which] == STACKWELL_SAVED_AT_CFA && bytes >= RECORD_BYTES &&
	       bytes < 256 && bytes % CELL_BYTES == 0;
}

static inline struct shortcut shortcut_for(const struct code *code)
{
	const struct stackwell_rule *rule = &code->rule;
	struct shortcut shortcut = { rule->cfa_offset, .most_below = RECORD_BYTES };

	if (rule->kind == STACKWELL_RULE_FRAME_POINTER)
		return (struct shortcut){ RECORD_BYTES, SHORTCUT_BY_RECORD, RECORD_BYTES, 0,
					  RECORD_BYTES };
	if (rule->kind != STACKWELL_RULE_OFFSET || rule->cfa_offset < RECORD_BYTES ||
	    (rule->cfa_register != isa_x86_64.sp && rule->cfa_register != isa_x86_64.fp) ||
	    rule->saved[STACKWELL_TRACKED_RA] != STACKWELL_SAVED_AT_CFA ||
	    rule->where[STACKWELL_TRACKED_RA] != -RETURN_BELOW ||
	    !shortcut_place(rule, STACKWELL_TRACKED_FP, &shortcut.fp_below) ||
	    !shortcut_place(rule, STACKWELL_TRACKED_AUX, &shortcut.aux_below))
		return (struct shortcut){ 0 };

	if (rule->cfa_register == isa_x86_64.fp)
		shortcut.kind = SHORTCUT_FROM_FP;
	else
		shortcut.kind = code->wants_sp ? SHORTCUT_WITH_SP : SHORTCUT_FROM_SP;
	if (shortcut.fp_below | shortcut.aux_below)
		shortcut.most_below = shortcut.fp_below > shortcut.aux_below ? shortcut.fp_below :
									       shortcut.aux_below;
	return shortcut;
}

/* Reads and logs the word at @address, which is in the block at hand. */
HOT_INLINE u64 fast_step_read(const struct memory *memory, struct cell **latest, u64 address)
{
	u64 value = load_program_word((const u64 *)(memory->bytes + address % BLOCK_BYTES));

	*++*latest = (struct cell){ address, { value } };
	return value;
}

/*
 * Whether fast_steps() can take @frame. It does not look for the word at which the program's stack
 * began, and need not if that is aligned: the return addresses that it reads never are.
 */
HOT_INLINE bool fast_steps_may_start(const struct isa *isa, const struct unwinder *unwinder,
				     const struct frame *frame)
{
	return isa->id == STACKWELL_ISA_X86_64 &&
	       (frame->flags & ~FRAME_KNOWS_AUX) == FRAME_KNOWS_FP && frame->sp &&
	       !(unwinder->stack_start % STACK_ALIGNMENT);
}

/* Where the callers' registers are in the block at hand, or 0 if @frame has their values. */
struct saved_registers {
	u64 fp_at;
	u64 aux_at;
};

HOT_INLINE void fast_step_fetch(const struct memory *memory, struct cell **latest,
				struct frame *frame, struct saved_registers *saved)
{
	if (saved->fp_at)
		frame->fp = fast_step_read(memory, latest, saved->fp_at);
	if (saved->aux_at) {
		frame->aux = fast_step_read(memory, latest, saved->aux_at);
		frame->flags |= FRAME_KNOWS_AUX;
	}
	*saved = (struct saved_registers){ 0 };
}

/*
 * Puts at most @count frames, at least 1, that lie below @sp_limit at @words, and moves @frame
 * past them. Returns how many they are. Most saved registers are saved again before any rule needs
 * them, and are never read: what is not read need not be compared. So the frame at which it stops
 * may have wrong values in the registers that its own rule restores.
 */
OUT_OF_LINE u32 fast_steps(struct memory *memory, struct frame *frame, u64 *words, u32 count,
			   u64 sp_limit)
{
	u64 inside = frame->pc - 1, sp = frame->sp;
	struct saved_registers saved = { 0 };
	struct walk_env *env = memory->env;
	struct cell *cell = memory->cell;
	u32 room = (u32)(memory->last - cell) / MAX_CELLS_OF_SHORTCUT;
	u64 *word = words, *end = words + (count < room ? count : room);

	if (unlikely(!room))
		return 0;
	do {
		const struct shortcut *shortcut;
		const struct code *code;
		u64 cfa, offset, caller;

		if (unlikely(!env_knows_code(env, inside, &code)))
			break;
		shortcut = &code->shortcut;
		*word = code->word + 1;
		if (shortcut->kind == SHORTCUT_FROM_SP) {
			cfa = sp + shortcut->cfa_offset;
		} else if (shortcut->kind == SHORTCUT_WITH_SP) {
			*word |= STACKWELL_RUNTIME_SP(sp);
			cfa = sp + shortcut->cfa_offset;
		} else if (likely(shortcut->kind != SHORTCUT_NONE)) {
			if (unlikely(code->wants_sp))
				*word |= STACKWELL_RUNTIME_SP(sp);
			if (saved.fp_at)
				frame->fp = fast_step_read(memory, &cell, saved.fp_at);
			saved.fp_at = 0;
			cfa = frame->fp + shortcut->cfa_offset;
		} else {
			break;
		}
		offset = (cfa - RECORD_BYTES) % BLOCK_BYTES;
		if (unlikely(cfa - RECORD_BYTES < sp || offset % STACK_ALIGNMENT ||
			     offset + RECORD_BYTES < shortcut->most_below))
			break;
		if (unlikely(cfa - RECORD_BYTES - offset != memory->block)) {
			saved.fp_at = shortcut->fp_below ? 0 : saved.fp_at;
			saved.aux_at = shortcut->aux_below ? 0 : saved.aux_at;
			fast_step_fetch(memory, &cell, frame, &saved);
			if (!memory_select(memory, cfa - RECORD_BYTES - offset, 1))
				break;
		}
		caller = load_program_word((const u64 *)(memory->bytes + offset) + 1);
		if (unlikely(!caller))
			break;

		*++cell = (struct cell){ cfa - RETURN_BELOW, { caller } };
		if (shortcut->fp_below)
			saved.fp_at = cfa - shortcut->fp_below;
		if (shortcut->aux_below) {
			saved.aux_at = cfa - shortcut->aux_below;
		} else if (shortcut->kind == SHORTCUT_BY_RECORD) {
			frame->aux = saved.aux_at = 0;
			frame->flags = FRAME_KNOWS_FP;
		}
		word++;
		inside = caller - 1;
		sp = cfa;
	} while (word < end && sp < sp_limit);

	fast_step_fetch(memory, &cell, frame, &saved);
	frame->pc = inside + 1;
	frame->sp = sp;
	memory->cell = cell;
	memory->cell_address = NO_ADDRESS;
	return word - words;
}

#endif
