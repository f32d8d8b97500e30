// SPDX-License-Identifier: GPL-2.0
#include "unwind/doubt.h"

#include <stackwell/lookahead.h>

#define MAX_X86_LOOKAHEAD 256 /* instructions */
#define MAX_X86_PROLOGUE 64

static bool gives_cfa(const struct stackwell_rule *rule)
{
	return rule && rule->kind >= STACKWELL_RULE_OFFSET && rule->kind <= STACKWELL_RULE_SIGNAL;
}

static bool is_based_on_fp(const struct isa *isa, const struct stackwell_rule *rule)
{
	return rule->cfa_register == isa->fp ||
	       rule->saved[STACKWELL_TRACKED_FP] == STACKWELL_SAVED_AT_FP;
}

/* Whether the frame pointer is saved where a frame record would have it. */
static bool may_have_record(const struct isa *isa, const struct stackwell_rule *rule)
{
	return rule->saved[STACKWELL_TRACKED_FP] == STACKWELL_SAVED_AT_CFA &&
	       (s64)rule->where[STACKWELL_TRACKED_FP] + isa->word ==
		       rule->where[STACKWELL_TRACKED_RA];
}

static bool changes_bp(const struct x86_instruction *instruction)
{
	return instruction->action == X86_SP_TO_BP || instruction->written & 1 << X86_BP;
}

static bool restores_bp(const struct x86_instruction *instruction)
{
	return instruction->action == X86_LEAVE ||
	       (instruction->action == X86_POP && instruction->reg == X86_BP) ||
	       (instruction->move == X86_LOAD && instruction->reg == X86_BP);
}

/*
 * Whether the code from @address on shows that rbp is not its own frame's: it returns without
 * giving one up, has yet to make one, or calculates in rbp. It takes the last branch that it has
 * passed where a path ends or turns back.
 */
static bool x86_lacks_frame(const struct code_source *source, u64 address)
{
	bool has_restored = false, has_called = false;
	u64 way_out = 0;

	for (int i = 0; i < MAX_X86_LOOKAHEAD; i++) {
		struct x86_instruction next = code_source_x86(source, address);
		u64 target = (address += next.length) + next.value;

		if (has_restored)
			return next.action == X86_POP;
		has_restored = restores_bp(&next);
		/* What follows a call that never returns is another function. */
		if (next.action == X86_RETURN || (!has_restored && changes_bp(&next)))
			return next.action == X86_RETURN || !has_called;
		has_called |= next.action == X86_CALL;
		if (next.action == X86_BRANCH && next.value > 0)
			way_out = MAX(way_out, target);
		if (next.action == X86_JUMP && (next.value > 0 || way_out < address)) {
			address = target;
		} else if (next.action == X86_JUMP || next.action == X86_JUMP_INDIRECT ||
			   next.action == X86_TRAP || next.action == X86_INVALID) {
			if (way_out < address)
				return false;
			address = way_out;
		}
	}
	return false;
}

/* Go's rules are based on the stack pointer, though its functions have frame records. */
static bool x86_has_made_frame(const struct code_source *source, const struct guessed_step *step)
{
	u64 address = step->function;

	for (int i = 0; step->function && i < MAX_X86_PROLOGUE && address < step->pc; i++) {
		struct x86_instruction next = code_source_x86(source, address);

		if (changes_bp(&next))
			return next.action == X86_SP_TO_BP;
		address += next.length;
	}
	return false;
}

static enum doubt x86_doubt(const struct code_source *source, const struct guessed_step *step)
{
	const struct stackwell_rule *rule = step->rule;
	const struct isa *isa = source->isa;
	u32 code = code_source_word((void *)source, step->pc);
	s32 held = step->has_read_ahead ? x86_words_outside_frame(code, isa->word) : 0;

	if (!gives_cfa(rule))
		return !held && x86_lacks_frame(source, step->pc) ? DOUBT_SKIPS : DOUBT_NONE;
	if (is_based_on_fp(isa, rule))
		return DOUBT_NONE;
	if (held)
		return rule->cfa_offset == held * isa->word ? DOUBT_NONE : DOUBT_INVENTS;
	if (!may_have_record(isa, rule))
		return DOUBT_SKIPS;
	return x86_has_made_frame(source, step) ? DOUBT_NONE : DOUBT_UNSURE;
}

static enum doubt doubt_of_progress(const struct isa *isa, const struct stackwell_rule *rule,
				    struct frame_progress progress)
{
	bool has_frame = rule->cfa_register != isa->sp || rule->cfa_offset;
	u8 saved = rule->saved[STACKWELL_TRACKED_RA];

	if (isa->back_chain && progress.has_frame != has_frame)
		return has_frame ? DOUBT_INVENTS : DOUBT_SKIPS;
	if (!progress.link_is_saved)
		return saved == STACKWELL_SAVED_IN_REGISTER && !isa->back_chain ? DOUBT_INVENTS :
										  DOUBT_NONE;
	/* Compilers for a back chain say that they have stored the link only once they have to. */
	if (isa->back_chain)
		return saved == STACKWELL_SAVED_UNCHANGED ? DOUBT_UNSURE : DOUBT_NONE;
	return is_based_on_fp(isa, rule) || may_have_record(isa, rule) ? DOUBT_NONE : DOUBT_SKIPS;
}

struct judged_step doubt_of_step(const struct code_source *source, const struct guessed_step *step)
{
	struct frame_progress progress = { .has_frame = true, .link_is_saved = true };
	const struct isa *isa = source->isa;

	if (isa->link == NO_REGISTER)
		return (struct judged_step){ .doubt = x86_doubt(source, step) };
	if (step->has_read_ahead)
		progress = look_ahead(isa, step->pc, 0, code_source_word, (void *)source);
	if (gives_cfa(step->rule))
		return (struct judged_step){ doubt_of_progress(isa, step->rule, progress),
					     !progress.link_is_saved };
	return (struct judged_step){ progress.is_guess ? DOUBT_UNSURE : DOUBT_NONE,
				     !progress.link_is_saved };
}
