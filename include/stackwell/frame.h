/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of one frame, and what all steps of a walk share. */
#ifndef STACKWELL_FRAME_H
#define STACKWELL_FRAME_H

#include <stackwell/isa.h>
#include <stackwell/memory.h>

#define FRAME_KNOWS_FP (1U << 0)
#define FRAME_KNOWS_AUX (1U << 1)
/* pc is an interrupted instruction, not a return address, and all the registers are at hand. */
#define FRAME_INTERRUPTED (1U << 2)
/* A frame record led here, and the true stack pointer may be higher. */
#define FRAME_SP_IS_LOW (1U << 3)
/* Its callee made a call without a frame of its own. */
#define FRAME_SHARES_SP (1U << 4)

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
	u64 thread_pointer; /* or 0 */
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
	if (isa->aux != NO_REGISTER && registers->known >> isa->aux & 1) {
		frame.aux = registers->r[isa->aux];
		frame.flags |= FRAME_KNOWS_AUX;
	}
	if (isa->id == STACKWELL_ISA_ARM && registers->known >> ARM_STATUS & 1)
		frame.pc |= registers->r[ARM_STATUS] >> ARM_STATUS_THUMB_SHIFT & 1;
	return frame;
}

HOT_INLINE u64 frame_code_address(const struct isa *isa, const struct frame *frame)
{
	return frame->pc & ~(u64)isa->encoding_bit;
}

HOT_INLINE bool frame_knows_sp(const struct isa *isa, const struct frame *frame)
{
	return isa->link == NO_REGISTER || !(frame->flags & FRAME_SP_IS_LOW);
}

HOT_INLINE bool frame_register(const struct isa *isa, const struct unwinder *unwinder,
			       const struct frame *frame, unsigned int number, u64 *value)
{
	if (likely(number == isa->sp)) {
		*value = frame->sp;
		return frame_knows_sp(isa, frame);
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

/* Whether the return address would be the first word that the program was started with. */
HOT_INLINE bool step_leaves_the_stack(const struct isa *isa, const struct unwinder *unwinder,
				      u64 cfa)
{
	return isa->link == NO_REGISTER && unlikely(cfa - isa->word == unwinder->stack_start);
}

#endif
