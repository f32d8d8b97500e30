// SPDX-License-Identifier: GPL-2.0
#include <asm/stacktrace.h>

#include "arch/frame_chain.h"

#define LINK 14
#define SP 15
#define FIRST_SAVED 6

static int read_return_address(struct kernel_walk *walk)
{
	const struct stack_frame *frame = (struct stack_frame *)walk->base;

	if (!sw_kernel_walk_read(walk, &frame->gprs[LINK - FIRST_SAVED], &walk->pc))
		return STACKWELL_END_BAD_FRAME;
	return WALK_GOES_ON;
}

/* Entry code ends the chain, and has the saved registers above its frame. */
static int step_from_entry_code(struct kernel_walk *walk, const struct pt_regs *regs)
{
	unsigned long mask;
	int result;

	if (regs == ARCH_SAVED_USER_REGS(walk->task_stack))
		return STACKWELL_END_WHOLE;
	if (!sw_kernel_walk_read(walk, &regs->psw.mask, &mask))
		return STACKWELL_END_BAD_FRAME;
	if (mask & PSW_MASK_PSTATE)
		return STACKWELL_END_WHOLE;
	result = sw_kernel_walk_resume(walk, &regs->psw.addr, &regs->gprs[SP], &regs->gprs[LINK]);
	walk->floor = (unsigned long)regs;
	return sw_kernel_walk_switch(walk, walk->base) ? result : STACKWELL_END_BAD_FRAME;
}

static int step_by_back_chain(struct kernel_walk *walk)
{
	const struct stack_frame *frame = (struct stack_frame *)walk->base;
	unsigned long next;

	if (!sw_kernel_walk_read(walk, &frame->back_chain, &next))
		return STACKWELL_END_BAD_FRAME;
	if (!next)
		return step_from_entry_code(walk, (struct pt_regs *)(frame + 1));
	if (next == walk->base || !sw_kernel_walk_switch(walk, next))
		return STACKWELL_END_BAD_FRAME;
	walk->base = next;
	return read_return_address(walk);
}

int sw_port_step(struct kernel_walk *walk)
{
	struct frame_progress progress;
	int result;

	if (!walk->interrupted)
		return step_by_back_chain(walk);
	walk->interrupted = false;
	progress = sw_kernel_walk_progress(walk);
	if (progress.chain_is_unset) {
		/* A prologue carries the chain into the new frame in the link register. */
		if (!sw_kernel_walk_rise(walk, walk->link))
			return STACKWELL_END_UNKNOWN_REGISTER;
		walk->base = walk->link;
		return read_return_address(walk);
	}
	result = progress.has_frame ? step_by_back_chain(walk) : read_return_address(walk);
	if (!progress.link_is_saved && !walk->interrupted && walk->link != walk->base)
		walk->pc = walk->link;
	return result;
}

void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs)
{
	sw_kernel_walk_interrupted(walk, regs->psw.addr, regs->gprs[SP], regs->gprs[LINK]);
}

int sw_port_start_blocked(struct kernel_walk *walk)
{
	walk->base = walk->task->thread.ksp;
	return read_return_address(walk);
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return user->psw.mask & PSW_MASK_EA ? STACKWELL_ISA_S390X : STACKWELL_ISA_NONE;
}

void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	registers->pc = user->psw.addr;
	registers->link = user->gprs[LINK];
	registers->address_mask = ~0ULL;
	registers->known = sw_arch_user_isa(user) == ARCH_ISA.id ? U16_MAX : 0;
	if (registers->known)
		memcpy(registers->r, user->gprs, sizeof(user->gprs));
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return regs->psw.mask & PSW_MASK_EXT;
}

/* The hardware's sampler reports addresses afterwards, when their stacks are gone. */
bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT;
}
