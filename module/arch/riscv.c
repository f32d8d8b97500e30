// SPDX-License-Identifier: GPL-2.0
#include "arch/frame_chain.h"

#ifndef CONFIG_FRAME_POINTER
#error "Stackwell needs a riscv64 kernel with CONFIG_FRAME_POINTER."
#endif

/* Without it, page tables are freed while another CPU has interrupts off. */
#if defined(CONFIG_SMP) && !defined(CONFIG_MMU_GATHER_RCU_TABLE_FREE)
#error "Stackwell needs a riscv64 kernel that frees page tables by RCU, as Linux 6.12 does."
#endif

#define SAVED_REGS_BYTES ALIGN(sizeof(struct pt_regs), STACK_ALIGN)

static bool is_outermost(const struct kernel_walk *walk, unsigned long sp)
{
	return sp - (unsigned long)ARCH_SAVED_USER_REGS(walk->task_stack) <= SAVED_REGS_BYTES;
}

/*
 * Entry code makes no record. It calls with the saved registers at the stack pointer. A function's
 * frame of their size can hold those of an earlier interrupt, but has its record over their cause.
 */
static bool has_saved_registers(const struct kernel_walk *walk, unsigned long sp)
{
	const struct pt_regs *regs = (struct pt_regs *)sp;
	unsigned long cause;

	return sw_kernel_walk_read(walk, &regs->cause, &cause) &&
	       (cause & ~CAUSE_IRQ_FLAG) < BITS_PER_LONG &&
	       sw_kernel_walk_holds(walk, &regs->sp, sp + SAVED_REGS_BYTES) &&
	       sw_kernel_walk_holds(walk, &regs->tp, (unsigned long)walk->task);
}

/* In entry code, the walk's base is the stack pointer. */
static void note_entry_code(struct kernel_walk *walk, unsigned long sp)
{
	walk->in_entry_code = true;
	walk->base = sp;
}

static int step_from_entry_code(struct kernel_walk *walk)
{
	const struct pt_regs *regs = (struct pt_regs *)walk->base;
	unsigned long sp = walk->base + SAVED_REGS_BYTES;
	int result;

	if (is_outermost(walk, walk->base))
		return STACKWELL_END_WHOLE;
	walk->in_entry_code = false;
	result = sw_kernel_walk_resume(walk, &regs->epc, &regs->s0, &regs->ra);
	walk->floor = sp;
	if (is_outermost(walk, sp))
		note_entry_code(walk, sp);
	return result;
}

/* @by_link: the record may have the frame pointer alone, in the return address's place. */
static int step_by_record(struct kernel_walk *walk, bool by_link)
{
	unsigned long cfa = walk->base, fp, pc;
	const unsigned long *record = (unsigned long *)cfa - 2;

	if (!sw_kernel_walk_rise(walk, (unsigned long)record) ||
	    !sw_kernel_walk_read(walk, record, &fp) || !sw_kernel_walk_read(walk, record + 1, &pc))
		return STACKWELL_END_BAD_FRAME;
	walk->base = by_link && pc != walk->link ? pc : fp;
	walk->pc = by_link ? walk->link : pc;
	walk->floor = cfa;
	if (is_outermost(walk, cfa) ||
	    (walk->base == cfa + SAVED_REGS_BYTES && has_saved_registers(walk, cfa)))
		note_entry_code(walk, cfa);
	return WALK_GOES_ON;
}

int sw_port_step(struct kernel_walk *walk)
{
	struct frame_progress progress = { .has_frame = true, .link_is_saved = true };

	if (walk->in_entry_code)
		return step_from_entry_code(walk);
	if (walk->interrupted)
		progress = sw_kernel_walk_progress(walk);
	walk->interrupted = false;
	if (progress.has_frame)
		return step_by_record(walk, !progress.link_is_saved);
	if (progress.link_is_saved)
		return STACKWELL_END_UNKNOWN_REGISTER;
	walk->pc = walk->link;
	return WALK_GOES_ON;
}

void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs)
{
	sw_kernel_walk_interrupted(walk, regs->epc, regs->s0, regs->ra);
	if (is_outermost(walk, regs->sp))
		note_entry_code(walk, regs->sp);
}

int sw_port_start_blocked(struct kernel_walk *walk)
{
	const struct thread_struct *thread = &walk->task->thread;

	walk->pc = thread->ra;
	walk->base = thread->s[0];
	if (is_outermost(walk, thread->sp))
		note_entry_code(walk, thread->sp);
	return WALK_GOES_ON;
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return (user->status & SR_UXL) == SR_UXL_32 ? STACKWELL_ISA_NONE : STACKWELL_ISA_RISCV64;
}

void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	registers->pc = user->epc;
	registers->link = user->ra;
	registers->address_mask = ~0ULL;
	registers->known = sw_arch_user_isa(user) == ARCH_ISA.id ? GENMASK(31, 1) : 0;
	/* They are saved in the order of their numbers, with the pc in the place of x0. */
	if (registers->known) {
		memcpy(registers->r, user, sizeof(registers->r));
		registers->r[0] = 0;
	}
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return regs->status & SR_PIE;
}

bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	return true;
}
