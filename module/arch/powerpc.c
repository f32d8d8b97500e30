// SPDX-License-Identifier: GPL-2.0
#include <linux/uaccess.h>

#include "arch/frame_chain.h"
#include "compat/compat.h"

/* The registers that were saved in the frame at @sp, if it is an interrupt's. */
static const struct pt_regs *saved_registers(const struct kernel_walk *walk, unsigned long sp,
					     unsigned long next)
{
	if (next != sp + STACK_INT_FRAME_SIZE ||
	    !sw_kernel_walk_holds(walk, (void *)sp + COMPAT_INTERRUPT_MARKER,
				  STACK_FRAME_REGS_MARKER))
		return NULL;
	return (struct pt_regs *)(next - KERNEL_REDZONE_SIZE) - 1;
}

static int read_return_address(struct kernel_walk *walk)
{
	if (!sw_kernel_walk_read(walk, (unsigned long *)walk->base + STACK_FRAME_LR_SAVE,
				 &walk->pc))
		return STACKWELL_END_BAD_FRAME;
	return WALK_GOES_ON;
}

static int step_by_back_chain(struct kernel_walk *walk)
{
	for (;;) {
		unsigned long sp = walk->base, stack = walk->stack, next;
		const struct pt_regs *regs;

		if (!sw_kernel_walk_read(walk, (void *)sp, &next))
			return STACKWELL_END_BAD_FRAME;
		/* The outermost frame leads to the user's stack, or nowhere. */
		if (stack == (unsigned long)walk->task_stack && !is_kernel_addr(next))
			return STACKWELL_END_WHOLE;
		regs = saved_registers(walk, sp, next);
		if (regs)
			return sw_kernel_walk_resume(walk, &regs->nip, &regs->gpr[1], &regs->link);
		if (next == sp || !is_kernel_addr(next) || !sw_kernel_walk_switch(walk, next))
			return STACKWELL_END_BAD_FRAME;
		walk->base = next;
		/* A function that has changed stacks has a frame on each. */
		if (walk->stack == stack)
			return read_return_address(walk);
	}
}

/* A function makes this call before it has a frame. Kprobes stand there. */
static bool calls_tracer(unsigned long pc)
{
	const u32 copy_link = 0x7c0802a6, save_copy = 0xf8010010;
	u32 code[3];

	return !copy_from_kernel_nofault(code, (u32 *)pc - 2, sizeof(code)) &&
	       ppc64_instruction(code[2]).effects == CALLS &&
	       (code[1] == copy_link || (code[0] == copy_link && code[1] == save_copy));
}

int sw_port_step(struct kernel_walk *walk)
{
	struct frame_progress progress = { 0 };
	int result;

	if (!walk->interrupted)
		return step_by_back_chain(walk);
	walk->interrupted = false;
	if (!sw_kernel_walk_rise(walk, walk->base))
		return STACKWELL_END_BAD_FRAME;
	if (!calls_tracer(walk->pc))
		progress = sw_kernel_walk_progress(walk);
	result = progress.has_frame ? step_by_back_chain(walk) : read_return_address(walk);
	if (!progress.link_is_saved && !walk->interrupted)
		walk->pc = walk->link;
	return result;
}

void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs)
{
	sw_kernel_walk_interrupted(walk, regs->nip, regs->gpr[1], regs->link);
}

int sw_port_start_blocked(struct kernel_walk *walk)
{
	walk->base = walk->task->thread.ksp;
	return step_by_back_chain(walk);
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return user->msr & MSR_SF ? STACKWELL_ISA_PPC64 : STACKWELL_ISA_NONE;
}

void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	registers->pc = user->nip;
	registers->link = user->link;
	registers->address_mask = ~0ULL;
	registers->known = sw_arch_user_isa(user) == ARCH_ISA.id ? U32_MAX : 0;
	if (registers->known)
		memcpy(registers->r, user->gpr, sizeof(registers->r));
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return regs->msr & MSR_EE && !(regs->softe & IRQS_DISABLED);
}

bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	return true;
}
