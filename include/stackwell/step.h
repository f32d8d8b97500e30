/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The unwind step: from a frame and its rule to the caller's frame. The module, the reader and
 * the fuzzer all run this one. It may run in NMI. Rules have passed rule_is_valid(), and are
 * trusted no further.
 */
#ifndef STACKWELL_STEP_H
#define STACKWELL_STEP_H

#include <stackwell/isa.h>
#include <stackwell/memory.h>

/* The step's result where there is a caller; otherwise it is an enum stackwell_end. */
#define STEP_OK STACKWELL_END_ABSENT

#define FRAME_KNOWS_FP (1U << 0)
#define FRAME_KNOWS_AUX (1U << 1)
/* pc is an interrupted instruction, not a return address, and all the registers are at hand. */
#define FRAME_INTERRUPTED (1U << 2)

/* Equal frames over equal memory have equal callers. A register that is not known is 0. */
struct frame {
	u64 pc;
	u64 sp;
	u64 fp;
	u64 aux;
	u32 flags;
};

struct unwinder {
	struct memory memory;
	struct stackwell_registers *registers; /* of the latest interrupted frame */
	u64 stack_start; /* the stack pointer that the program began with */
};

HOT_INLINE struct frame frame_from_registers(const struct isa *isa,
					     const struct stackwell_registers *registers)
{
	struct frame frame = { .pc = registers->pc, .flags = FRAME_INTERRUPTED };

	frame.sp = registers->r[isa->sp];
	if (registers->known >> isa->fp & 1) {
		frame.fp = registers->r[isa->fp];
		frame.flags |= FRAME_KNOWS_FP;
	}
	if (registers->known >> isa->aux & 1) {
		frame.aux = registers->r[isa->aux];
		frame.flags |= FRAME_KNOWS_AUX;
	}
	return frame;
}

HOT_INLINE bool frame_register(const struct isa *isa, const struct unwinder *unwinder,
			       const struct frame *frame, unsigned int number, u64 *value)
{
	if (likely(number == isa->sp)) {
		*value = frame->sp;
		return true;
	}
	if (likely(number == isa->fp)) {
		*value = frame->fp;
		return frame->flags & FRAME_KNOWS_FP;
	}
	if (number == isa->aux) {
		*value = frame->aux;
		return frame->flags & FRAME_KNOWS_AUX;
	}
	number %= STACKWELL_NR_REGISTERS;
	if (!(frame->flags & FRAME_INTERRUPTED) || !(unwinder->registers->known >> number & 1))
		return false;
	*value = unwinder->registers->r[number];
	return true;
}

/* Finds the caller's value of a tracked register that this frame has changed. */
HOT_INLINE int step_restore(const struct isa *isa, struct unwinder *unwinder,
			    const struct frame *frame, const struct stackwell_rule *rule,
			    enum stackwell_tracked which, u64 cfa, u64 *value)
{
	u64 base = cfa;

	if (unlikely(rule->saved[which] != STACKWELL_SAVED_AT_CFA)) {
		if (rule->saved[which] == STACKWELL_SAVED_IN_REGISTER &&
		    frame_register(isa, unwinder, frame, rule->where[which], value))
			return STEP_OK;
		if (rule->saved[which] != STACKWELL_SAVED_AT_FP || !(frame->flags & FRAME_KNOWS_FP))
			return STACKWELL_END_UNKNOWN_REGISTER;
		base = frame->fp;
	}
	if (unlikely(!memory_read(&unwinder->memory, base + rule->where[which], isa->word, value)))
		return STACKWELL_END_UNREADABLE;
	return STEP_OK;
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
	if (likely(result == STEP_OK)) {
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
		return STEP_OK;
	}
	if (rule->kind != STACKWELL_RULE_INDIRECT &&
	    !frame_register(isa, unwinder, frame, rule->other_register, &other))
		return STACKWELL_END_UNKNOWN_REGISTER;
	if (rule->kind == STACKWELL_RULE_CLONE)
		return other ? STEP_OK : STACKWELL_END_WHOLE;
	if (!memory_read(&unwinder->memory, *cfa + 8 * other, isa->word, cfa))
		return STACKWELL_END_UNREADABLE;
	*cfa += rule->addend;
	return STEP_OK;
}

/* Only an interrupted function can have taken no stack yet. This is what ends every loop. */
HOT_INLINE bool step_makes_progress(const struct frame *frame, u64 cfa)
{
	return likely(cfa > frame->sp) || (cfa == frame->sp && (frame->flags & FRAME_INTERRUPTED));
}

/* Whether the return address would be the first word that the program was started with. */
HOT_INLINE bool step_leaves_the_stack(const struct isa *isa, const struct unwinder *unwinder,
				      u64 cfa)
{
	return isa->link == NO_REGISTER && unlikely(cfa - isa->word == unwinder->stack_start);
}

HOT_INLINE int step_by_table(const struct isa *isa, struct unwinder *unwinder, struct frame *frame,
			     const struct stackwell_rule *rule)
{
	struct frame caller = *frame;
	int result;
	u64 cfa;

	if (unlikely(!frame_register(isa, unwinder, frame, rule->cfa_register, &cfa)))
		return STACKWELL_END_UNKNOWN_REGISTER;
	cfa += rule->cfa_offset;
	if (unlikely(rule->kind != STACKWELL_RULE_OFFSET)) {
		result = step_unusual_cfa(isa, unwinder, frame, rule, &cfa);
		if (result != STEP_OK)
			return result;
	}
	if (unlikely(!step_makes_progress(frame, cfa)))
		return STACKWELL_END_BAD_FRAME;
	if (step_leaves_the_stack(isa, unwinder, cfa))
		return STACKWELL_END_WHOLE;
	caller.sp = cfa;
	caller.flags &= ~FRAME_INTERRUPTED;

	if (isa->link != NO_REGISTER &&
	    rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_UNCHANGED) {
		if (!(frame->flags & FRAME_INTERRUPTED))
			return STACKWELL_END_UNKNOWN_REGISTER;
		caller.pc = unwinder->registers->link;
	} else {
		result = step_restore(isa, unwinder, frame, rule, STACKWELL_TRACKED_RA, cfa,
				      &caller.pc);
		if (unlikely(result != STEP_OK))
			return result;
	}
	if (isa->link != NO_REGISTER)
		caller.pc &= unwinder->registers->address_mask;
	/* Coroutine libraries end their stacks with a null return address. */
	if (unlikely(!caller.pc))
		return STACKWELL_END_WHOLE;
	if (unlikely(!step_follow(isa, unwinder, frame, rule, STACKWELL_TRACKED_FP, &caller) ||
		     !step_follow(isa, unwinder, frame, rule, STACKWELL_TRACKED_AUX, &caller)))
		return STACKWELL_END_UNREADABLE;
	*frame = caller;
	return STEP_OK;
}

/*
 * At a function's first and last instructions the frame pointer is still, or again, the caller's,
 * and following it would skip that caller. There this returns how many words of stack the
 * function holds, its return address included; elsewhere 0.
 */
OUT_OF_LINE unsigned int x86_words_outside_frame(struct memory *memory, u64 pc, unsigned int word)
{
	u32 code = memory_read_code(memory, pc);
	u8 first = code;

	/* push %rbp; ret; ret $n; endbr64 or endbr32 */
	if (first == 0x55 || first == 0xc3 || first == 0xc2 || (code | 1 << 24) == 0xfb1e0ff3)
		return 1;
	if (word == 8) {
		if (first != 0x48)
			return 0;
		code >>= 8;
	}
	/* mov %rsp,%rbp, in either encoding */
	code &= 0xffff;
	return code == 0xe589 || code == 0xec8b ? 2 : 0;
}

HOT_INLINE int step_by_frame_pointer(const struct isa *isa, struct unwinder *unwinder,
				     struct frame *frame, bool zero_is_outermost)
{
	u64 record = frame->fp, caller_fp = frame->fp, cfa, pc;
	unsigned int held = 0;

	if (unlikely(frame->flags & FRAME_INTERRUPTED) &&
	    (isa->id == STACKWELL_ISA_X86_64 || isa->id == STACKWELL_ISA_I386))
		held = x86_words_outside_frame(&unwinder->memory, frame->pc, isa->word);
	if (unlikely(!(frame->flags & FRAME_KNOWS_FP)))
		return STACKWELL_END_UNKNOWN_REGISTER;
	if (unlikely(held))
		record = frame->sp + (u64)held * isa->word - isa->record_cfa;
	else if (unlikely(!record))
		return zero_is_outermost ? STACKWELL_END_WHOLE : STACKWELL_END_BAD_FRAME;
	else if (unlikely(record + isa->record_fp < frame->sp || record & (isa->word - 1)))
		return STACKWELL_END_BAD_FRAME;

	cfa = record + isa->record_cfa;
	if (step_leaves_the_stack(isa, unwinder, cfa))
		return STACKWELL_END_WHOLE;
	if (unlikely(!memory_read(&unwinder->memory, record + isa->record_ra, isa->word, &pc)))
		return STACKWELL_END_UNREADABLE;
	if (likely(!held) &&
	    !memory_read(&unwinder->memory, record + isa->record_fp, isa->word, &caller_fp))
		return STACKWELL_END_UNREADABLE;
	if (isa->link != NO_REGISTER)
		pc &= unwinder->registers->address_mask;
	*frame = (struct frame){ .pc = pc, .sp = cfa, .fp = caller_fp, .flags = FRAME_KNOWS_FP };
	return STEP_OK;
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
	if (isa->link < STACKWELL_NR_REGISTERS)
		registers->link = registers->r[isa->link];
	return memory_read(&unwinder->memory, first + (u64)isa->signal_pc * isa->word, isa->word,
			   &registers->pc);
}

/*
 * Moves @frame to its caller, or returns why there is none. @in_file: the rule is from a table,
 * so a frame-pointer rule is about code that is known to keep one.
 */
HOT_INLINE int step(const struct isa *isa, struct unwinder *unwinder, struct frame *frame,
		    const struct stackwell_rule *rule, bool in_file)
{
	int result;

	if (likely(rule->kind >= STACKWELL_RULE_OFFSET && rule->kind <= STACKWELL_RULE_CLONE))
		return step_by_table(isa, unwinder, frame, rule);

	if (likely(rule->kind == STACKWELL_RULE_FRAME_POINTER) ||
	    (rule->kind == STACKWELL_RULE_CALLER_FRAME_POINTER &&
	     !(frame->flags & FRAME_INTERRUPTED))) {
		result = step_by_frame_pointer(isa, unwinder, frame, in_file);
		if (likely(result == STEP_OK))
			return STEP_OK;
	} else if (rule->kind == STACKWELL_RULE_SIGNAL) {
		/* The handler may have had a stack of its own, so the caller can be anywhere. */
		if (!step_load_signal_registers(isa, unwinder, frame->sp + rule->cfa_offset))
			return STACKWELL_END_UNREADABLE;
		*frame = frame_from_registers(isa, unwinder->registers);
		return STEP_OK;
	} else if (rule->kind == STACKWELL_RULE_OUTERMOST ||
		   rule->kind == STACKWELL_RULE_COROUTINE) {
		return STACKWELL_END_WHOLE;
	} else if (rule->kind == STACKWELL_RULE_UNSUPPORTED) {
		result = STACKWELL_END_UNSUPPORTED_RULE;
	} else {
		result = STACKWELL_END_NO_UNWIND_INFO;
	}
	/* With no stack in use there is no room for a caller, whatever the code is. */
	return frame->sp - unwinder->stack_start <= isa->word ? STACKWELL_END_WHOLE : result;
}

#endif
