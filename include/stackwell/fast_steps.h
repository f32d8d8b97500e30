/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A run of ordinary x86-64 frames in one block of stack, at half of the step's cost. It stops
 * before anything unusual and leaves that frame to the step, whose results it must equal.
 */
#ifndef STACKWELL_FAST_STEPS_H
#define STACKWELL_FAST_STEPS_H

#include <stackwell/step.h>

#define SHORTCUT_FROM_SP (1U << 0)
#define SHORTCUT_FROM_FP (1U << 1)
#define SHORTCUT_FP_IN_TOP (1U << 2)
/* The rarer ones come last, so that one comparison finds them. */
#define SHORTCUT_FORGETS_AUX (1U << 3)
#define SHORTCUT_AUX_IN_TOP (1U << 4)
#define SHORTCUT_SAVES_BELOW (1U << 5)
#define MAX_CELLS_OF_SHORTCUT 3

/* Returns whether a shortcut can find the register. */
static inline bool shortcut_place(const struct stackwell_rule *rule, enum stackwell_tracked which,
				  u8 *below)
{
	s64 bytes = -CELL_BYTES - (s64)rule->where[which];

	if (rule->saved[which] == STACKWELL_SAVED_UNCHANGED)
		return true;
	*below = bytes;
	return rule->saved[which] == STACKWELL_SAVED_AT_CFA && bytes >= 0 && bytes < 256 &&
	       bytes % 8 == 0;
}

static inline struct shortcut shortcut_for(const struct stackwell_rule *rule)
{
	struct shortcut shortcut = { 0 };

	if (rule->kind == STACKWELL_RULE_FRAME_POINTER) {
		shortcut.ways = SHORTCUT_FROM_FP | SHORTCUT_FP_IN_TOP | SHORTCUT_FORGETS_AUX;
		return shortcut;
	}
	if (rule->kind != STACKWELL_RULE_OFFSET || rule->cfa_offset < 0 ||
	    (rule->cfa_register != isa_x86_64.sp && rule->cfa_register != isa_x86_64.fp) ||
	    rule->saved[STACKWELL_TRACKED_RA] != STACKWELL_SAVED_AT_CFA ||
	    rule->where[STACKWELL_TRACKED_RA] != -8 ||
	    !shortcut_place(rule, STACKWELL_TRACKED_FP, &shortcut.fp_below) ||
	    !shortcut_place(rule, STACKWELL_TRACKED_AUX, &shortcut.aux_below))
		return (struct shortcut){ 0 };

	shortcut.top = rule->cfa_offset - CELL_BYTES;
	shortcut.ways = rule->cfa_register == isa_x86_64.sp ? SHORTCUT_FROM_SP : SHORTCUT_FROM_FP;
	if (rule->saved[STACKWELL_TRACKED_FP] != STACKWELL_SAVED_UNCHANGED && !shortcut.fp_below)
		shortcut.ways |= SHORTCUT_FP_IN_TOP;
	if (rule->saved[STACKWELL_TRACKED_AUX] != STACKWELL_SAVED_UNCHANGED && !shortcut.aux_below)
		shortcut.ways |= SHORTCUT_AUX_IN_TOP;
	shortcut.most_below =
		shortcut.fp_below > shortcut.aux_below ? shortcut.fp_below : shortcut.aux_below;
	if (shortcut.most_below)
		shortcut.ways |= SHORTCUT_SAVES_BELOW;
	return shortcut;
}

HOT_INLINE void fast_step_log(struct cell *cell, u64 address, u64 first, u64 second)
{
	cell->address = address;
	cell->value[0] = first;
	cell->value[1] = second;
}

/* Reads the word @below bytes under the top cell, which is at @top. */
HOT_INLINE u64 fast_step_read(const struct memory *memory, struct cell **latest, u64 top, u8 below)
{
	u64 address = top - below, aligned = address & ~(u64)(CELL_BYTES - 1);
	const u64 *source = (const u64 *)(memory->bytes + aligned % BLOCK_BYTES);

	if ((*latest)->address != aligned)
		fast_step_log(++*latest, aligned, load_program_word(source),
			      load_program_word(source + 1));
	return (*latest)->value[address / 8 % 2];
}

/* Follows the registers through a frame whose top cell is @latest. Returns the caller's @fp. */
HOT_INLINE u64 fast_step_restore(const struct memory *memory, struct frame *frame,
				 const struct shortcut *shortcut, struct cell **latest, u64 fp)
{
	u64 top = (*latest)->address, saved = (*latest)->value[0];

	if (shortcut->ways & SHORTCUT_FP_IN_TOP)
		fp = saved;
	if (shortcut->ways & SHORTCUT_FORGETS_AUX) {
		frame->aux = 0;
		frame->flags = FRAME_KNOWS_FP;
		return fp;
	}
	if (shortcut->fp_below)
		fp = fast_step_read(memory, latest, top, shortcut->fp_below);
	if (shortcut->aux_below)
		saved = fast_step_read(memory, latest, top, shortcut->aux_below);
	if (shortcut->aux_below || shortcut->ways & SHORTCUT_AUX_IN_TOP) {
		frame->aux = saved;
		frame->flags |= FRAME_KNOWS_AUX;
	}
	return fp;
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
	       !((unwinder->memory.block | unwinder->stack_start) % CELL_BYTES);
}

/*
 * Puts at most @count frames, at least 1, that lie below @sp_limit at @words, and moves @frame
 * past them. Returns how many they are.
 */
OUT_OF_LINE u32 fast_steps(struct memory *memory, struct frame *frame, u64 *words, u32 count,
			   u64 sp_limit)
{
	u64 inside = frame->pc - 1, sp = frame->sp, fp = frame->fp;
	struct walk_env *env = memory->env;
	struct cell *cell = memory->cell;
	u64 *word = words, *end;

	count = count < BLOCK_BYTES / CELL_BYTES ? count : BLOCK_BYTES / CELL_BYTES;
	end = words + count;
	if (unlikely((char *)memory->last - (char *)cell <
		     (long)(count * sizeof(*cell) * MAX_CELLS_OF_SHORTCUT)))
		return 0;
	do {
		const struct code *code;
		u64 top, offset, saved, caller;
		const u64 *source;

		if (unlikely(!env_knows_code(env, inside, &code)))
			break;
		if (code->shortcut.ways & SHORTCUT_FROM_SP)
			top = sp + code->shortcut.top;
		else if (likely(code->shortcut.ways))
			top = fp + code->shortcut.top;
		else
			break;
		offset = top - memory->block;
		if (unlikely(top < sp || offset & ~(u64)(BLOCK_BYTES - CELL_BYTES)))
			break;
		source = (const u64 *)(memory->bytes + offset);
		saved = load_program_word(source);
		caller = load_program_word(source + 1);
		if (unlikely(!caller))
			break;

		if (likely(code->shortcut.ways < SHORTCUT_FORGETS_AUX)) {
			fast_step_log(++cell, top, saved, caller);
			fp = code->shortcut.ways & SHORTCUT_FP_IN_TOP ? saved : fp;
		} else if (top % BLOCK_BYTES >= code->shortcut.most_below) {
			fast_step_log(++cell, top, saved, caller);
			fp = fast_step_restore(memory, frame, &code->shortcut, &cell, fp);
		} else {
			break;
		}
		*word++ = code->word + 1;
		inside = caller - 1;
		sp = top + CELL_BYTES;
	} while (word < end && sp < sp_limit);

	frame->pc = inside + 1;
	frame->sp = sp;
	frame->fp = fp;
	memory->cell = cell;
	memory->cell_address = NO_ADDRESS;
	return word - words;
}

#endif
