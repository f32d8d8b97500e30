/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwind step: from a frame and its rule to the caller's frame. The module, the reader and
 * the fuzzer all run this one. It may run in NMI. Rules have passed rule_is_valid(), and are
 * trusted no further.
 */
#ifndef STACKWELL_STEP_H
#define STACKWELL_STEP_H

#include <stackwell/frame_pointer.h>
#include <stackwell/other_stack.h>

#define START_UP_BYTES 256 /* of the stack, at most */

/* Finds the caller's value of a tracked register that this frame has changed. */
HOT_INLINE int step_restore(const struct isa *isa, struct unwinder *unwinder,
			    const struct frame *frame, const struct stackwell_rule *rule,
			    enum stackwell_tracked which, u64 cfa, u64 *value)
{
	u64 base = cfa;

	if (unlikely(rule->saved[which] != STACKWELL_SAVED_AT_CFA)) {
		if (rule->saved[which] == STACKWELL_SAVED_IN_REGISTER &&
		    frame_register(isa, unwinder, frame, rule->where[which], value))
			return WALK_GOES_ON;
		if (rule->saved[which] == STACKWELL_SAVED_AT_FP && frame->flags & FRAME_KNOWS_FP)
			base = frame->fp;
		else if (rule->saved[which] != STACKWELL_SAVED_AT_OTHER ||
			 !frame_register(isa, unwinder, frame, rule->other_register, &base))
			return STACKWELL_END_UNKNOWN_REGISTER;
	}
	if (unlikely(!memory_read(&unwinder->memory, base + rule->where[which], isa->word, value)))
		return STACKWELL_END_UNREADABLE;
	return WALK_GOES_ON;
}

/* Losing the frame pointer or the other register ends a walk only if a rule then needs it. */
HOT_INLINE bool step_follow(const struct isa *isa, struct unwinder *unwinder,
			    const struct frame *frame, const struct stackwell_rule *rule,
			    enum stackwell_tracked which, struct frame *caller)
{
	u32 flag = which == STACKWELL_TRACKED_FP ? FRAME_KNOWS_FP : FRAME_KNOWS_AUX;
	u64 value = 0;
	int result;

	if (rule->saved[which] == STACKWELL_SAVED_UNCHANGED)
		return true;
	result = step_restore(isa, unwinder, frame, rule, which, caller->sp, &value);
	if (likely(result == WALK_GOES_ON)) {
		caller->flags |= flag;
	} else {
		caller->flags &= ~flag;
		value = 0;
	}
	if (which == STACKWELL_TRACKED_FP)
		caller->fp = value;
	else
		caller->aux = value;
	return result != STACKWELL_END_UNREADABLE;
}

/* The rules that do more than add an offset to a register. @cfa comes as that sum. */
HOT_INLINE int step_unusual_cfa(const struct isa *isa, struct unwinder *unwinder,
				const struct frame *frame, const struct stackwell_rule *rule,
				u64 *cfa)
{
	u64 other = 0;

	if (rule->kind == STACKWELL_RULE_PLT) {
		if (frame->pc % 16 >= (u64)rule->addend)
			*cfa += isa->word;
		return WALK_GOES_ON;
	}
	if (rule->kind == STACKWELL_RULE_KEPT_REGISTER)
		return WALK_GOES_ON;
	if (rule_may_change_stacks(rule))
		return other_stack_cfa(isa, unwinder, rule, cfa) ? WALK_GOES_ON :
								   STACKWELL_END_UNREADABLE;
	if (rule->kind != STACKWELL_RULE_INDIRECT &&
	    !frame_register(isa, unwinder, frame, rule->other_register, &other))
		return STACKWELL_END_UNKNOWN_REGISTER;
	if (rule->kind == STACKWELL_RULE_CLONE)
		return other ? WALK_GOES_ON : STACKWELL_END_WHOLE;
	if (!memory_read(&unwinder->memory, *cfa + 8 * other, isa->word, cfa))
		return STACKWELL_END_UNREADABLE;
	*cfa += rule->addend;
	return WALK_GOES_ON;
}

/*
 * This is what ends loops. Only an interrupted function can have taken no stack, or, where
 * the instruction set allows it, one caller in a row.
 */
HOT_INLINE bool step_makes_progress(const struct isa *isa, const struct frame *frame, u64 cfa)
{
	if (likely(cfa != frame->sp))
		return cfa > frame->sp;
	return frame->flags & FRAME_INTERRUPTED ||
	       (isa->calls_without_frame && !(frame->flags & FRAME_SHARES_SP));
}

/* Without the stack pointer, a function that has made a frame record can be placed by that. */
HOT_INLINE bool step_base_from_record(const struct isa *isa, const struct frame *frame,
				      const struct stackwell_rule *rule, u64 *base)
{
	s64 fp_at = rule->where[STACKWELL_TRACKED_FP];

	*base = frame->fp + isa->record_fp - fp_at - rule->cfa_offset;
	return rule->cfa_register == isa->sp && frame->flags & FRAME_KNOWS_FP &&
	       rule->saved[STACKWELL_TRACKED_FP] == STACKWELL_SAVED_AT_CFA &&
	       rule->where[STACKWELL_TRACKED_RA] == fp_at + isa->word && *base >= frame->sp;
}

HOT_INLINE bool step_base_from_callee(const struct unwinder *unwinder,
				      const struct stackwell_rule *rule, u64 *base)
{
	unsigned int number = rule->cfa_register % STACKWELL_NR_REGISTERS;

	if (rule->kind != STACKWELL_RULE_KEPT_REGISTER ||
	    !(unwinder->registers->known >> number & 1))
		return false;
	*base = unwinder->registers->r[number];
	return true;
}

HOT_INLINE int step_by_table(const struct isa *isa, struct unwinder *unwinder, struct frame *frame,
			     const struct stackwell_rule *rule)
{
	struct frame caller = *frame;
	int result;
	u64 cfa;

	if (unlikely(!frame_register(isa, unwinder, frame, rule->cfa_register, &cfa)) &&
	    !step_base_from_callee(unwinder, rule, &cfa) &&
	    (frame_knows_sp(isa, frame) || !step_base_from_record(isa, frame, rule, &cfa)))
		return STACKWELL_END_UNKNOWN_REGISTER;
	cfa += rule->cfa_offset;
	if (unlikely(rule->kind != STACKWELL_RULE_OFFSET)) {
		result = step_unusual_cfa(isa, unwinder, frame, rule, &cfa);
		if (result != WALK_GOES_ON)
			return result;
	}
	if (unlikely(!step_makes_progress(isa, frame, cfa)) && !rule_may_change_stacks(rule))
		return STACKWELL_END_BAD_FRAME;
	if (step_leaves_the_stack(isa, unwinder, cfa))
		return STACKWELL_END_WHOLE;
	caller.sp = cfa;
	caller.flags &= ~(FRAME_INTERRUPTED | FRAME_SP_IS_LOW | FRAME_SHARES_SP);
	if (isa->calls_without_frame && cfa == frame->sp && !(frame->flags & FRAME_INTERRUPTED))
		caller.flags |= FRAME_SHARES_SP;

	if (isa->link != NO_REGISTER &&
	    rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_UNCHANGED) {
		if (!(frame->flags & FRAME_INTERRUPTED))
			return STACKWELL_END_UNKNOWN_REGISTER;
		caller.pc = unwinder->registers->link;
	} else {
		result = step_restore(isa, unwinder, frame, rule, STACKWELL_TRACKED_RA, cfa,
				      &caller.pc);
		if (unlikely(result != WALK_GOES_ON))
			return result;
	}
	if (isa->link != NO_REGISTER)
		caller.pc &= unwinder->registers->address_mask;
	/* A wrong rule finds null words too. Only start-up code and coroutines push one. */
	if (unlikely(!caller.pc))
		return unwinder->stack_start - cfa <= START_UP_BYTES ||
				       (rule->kind == STACKWELL_RULE_OFFSET && rule->addend) ?
			       STACKWELL_END_WHOLE :
			       STACKWELL_END_BAD_ADDRESS;
	if (unlikely(!step_follow(isa, unwinder, frame, rule, STACKWELL_TRACKED_FP, &caller) ||
		     !step_follow(isa, unwinder, frame, rule, STACKWELL_TRACKED_AUX, &caller)))
		return STACKWELL_END_UNREADABLE;
	if (unlikely(rule->kind == STACKWELL_RULE_RESUME)) {
		/* The link register would be taken for the resumed frame's. */
		if (isa->link != NO_REGISTER)
			return STACKWELL_END_UNSUPPORTED_RULE;
		caller.flags |= FRAME_INTERRUPTED;
		unwinder->registers->known = 0;
	}
	*frame = caller;
	return WALK_GOES_ON;
}

/* Replaces the unwinder's registers with those that the kernel saved at @saved. */
OUT_OF_LINE bool step_load_signal_registers(const struct isa *isa, struct unwinder *unwinder,
					    u64 saved)
{
	struct stackwell_registers *registers = unwinder->registers;
	u64 first = saved - isa->word;

	registers->known = 0;
	for (unsigned int i = 0; i < STACKWELL_NR_REGISTERS; i++) {
		if (!isa->signal_register[i])
			continue;
		if (!memory_read(&unwinder->memory,
				 first + (u64)isa->signal_register[i] * isa->word, isa->word,
				 &registers->r[i]))
			return false;
		registers->known |= 1ULL << i;
	}
	if (isa->signal_link &&
	    !memory_read(&unwinder->memory, first + (u64)isa->signal_link * isa->word, isa->word,
			 &registers->link))
		return false;
	return memory_read(&unwinder->memory, first + (u64)isa->signal_pc * isa->word, isa->word,
			   &registers->pc);
}

/* The handler may have had a stack of its own, so the interrupted frame can be anywhere. */
HOT_INLINE int step_out_of_handler(const struct isa *isa, struct unwinder *unwinder,
				   struct frame *frame, const struct stackwell_rule *rule)
{
	if (!frame_knows_sp(isa, frame))
		return STACKWELL_END_UNKNOWN_REGISTER;
	if (!step_load_signal_registers(isa, unwinder, frame->sp + rule->cfa_offset))
		return STACKWELL_END_UNREADABLE;
	*frame = frame_from_registers(isa, unwinder->registers);
	return WALK_GOES_ON;
}

/* For a rule that follows the frame pointer. Returns whether that may be done from @frame. */
HOT_INLINE bool step_admit_record(struct frame *frame, const struct stackwell_rule *rule)
{
	if (rule->kind == STACKWELL_RULE_STACK_SWITCH)
		frame->sp = 0; /* which every frame lies above */
	return rule->kind != STACKWELL_RULE_CALLER_FRAME_POINTER ||
	       !(frame->flags & FRAME_INTERRUPTED);
}

/* Moves @frame to its caller, or returns why there is none. @null_is_root is struct code's. */
HOT_INLINE int step(const struct isa *isa, struct unwinder *unwinder, struct frame *frame,
		    const struct stackwell_rule *rule, bool null_is_root)
{
	int result = STACKWELL_END_NO_UNWIND_INFO;

	switch (__builtin_expect(rule->kind, STACKWELL_RULE_OFFSET)) {
	case STACKWELL_RULE_OFFSET:
	case STACKWELL_RULE_INDIRECT:
	case STACKWELL_RULE_INDEXED:
	case STACKWELL_RULE_PLT:
	case STACKWELL_RULE_CLONE:
	case STACKWELL_RULE_KEPT_REGISTER:
	case STACKWELL_RULE_OTHER_STACK:
	case STACKWELL_RULE_RESUME:
	case STACKWELL_RULE_GO_SYSTEM_STACK:
	case STACKWELL_RULE_GO_C_CALL:
		return step_by_table(isa, unwinder, frame, rule);
	case STACKWELL_RULE_SIGNAL:
		return step_out_of_handler(isa, unwinder, frame, rule);
	case STACKWELL_RULE_OUTERMOST:
	case STACKWELL_RULE_COROUTINE:
		return STACKWELL_END_WHOLE;
	case STACKWELL_RULE_FRAME_POINTER:
	case STACKWELL_RULE_CALLER_FRAME_POINTER:
	case STACKWELL_RULE_STACK_SWITCH:
		if (!step_admit_record(frame, rule))
			break;
		result = step_by_frame_pointer(isa, unwinder, frame,
					       null_is_root && !(frame->flags & FRAME_INTERRUPTED));
		if (likely(result == WALK_GOES_ON))
			return result;
		break;
	case STACKWELL_RULE_UNSUPPORTED:
		result = STACKWELL_END_UNSUPPORTED_RULE;
		break;
	default:
		break;
	}
	/* With no stack in use there is no room for a caller, whatever the code is. */
	return frame->sp - unwinder->stack_start <= isa->word ? STACKWELL_END_WHOLE : result;
}

#endif
