// SPDX-License-Identifier: GPL-2.0
#include "arch/frame_chain.h"
#include "arch/mips_rules.h"

/* The boot CPU's idle task begins this far below the place for user registers. */
#define BOOT_STACK_GAP (4 * sizeof(long))
/* No frame pointer of a program is this, so it can stand for one that is not known. */
#define LOST_FP ULONG_MAX

/* The entry of a system call saves only v0, v1, a0 to a5, t9, gp, sp and ra. */
#define SAVED_BY_SYSTEM_CALL (GENMASK(9, 2) | BIT(MIPS_T9) | GENMASK(29, 28) | BIT(MIPS_RA))
#define SAVED_BY_EXCEPTION (GENMASK(25, 1) | GENMASK(31, 28))

static unsigned long outermost_sp(const struct kernel_walk *walk)
{
	return (unsigned long)ARCH_SAVED_USER_REGS(walk->task_stack);
}

/* Entry code runs with the saved registers at its stack pointer, unless it has changed stacks. */
static int step_from_entry_code(struct kernel_walk *walk)
{
	unsigned long sp = walk->base;
	const struct pt_regs *regs;
	int result;

	if (walk->stack != (unsigned long)walk->task_stack && sp == walk->stack + IRQ_STACK_START &&
	    !sw_kernel_walk_read(walk, (void *)sp, &sp))
		return STACKWELL_END_UNREADABLE;
	if (sp == outermost_sp(walk))
		return STACKWELL_END_WHOLE;
	regs = (struct pt_regs *)sp;
	if (!sw_kernel_walk_rise(walk, sp) ||
	    !sw_kernel_walk_holds(walk, &regs->regs[MIPS_SP], sp + sizeof(*regs)) ||
	    !sw_kernel_walk_read(walk, &regs->regs[MIPS_FP], &walk->fp))
		return STACKWELL_END_BAD_FRAME;
	result = sw_kernel_walk_resume(walk, &regs->cp0_epc, &regs->regs[MIPS_SP],
				       &regs->regs[MIPS_RA]);
	/* The stack may be changing, and a walk that always rises has an end. */
	walk->floor = walk->base = sp + sizeof(*regs);
	return result;
}

static int step_from_function(struct kernel_walk *walk, struct mips_frame frame)
{
	const unsigned long *end = (unsigned long *)walk->base + frame.size;
	unsigned long pc = walk->link;

	/* A CPU's first function was jumped to, so what it has saved is no return address. */
	if (is_idle_task((struct task_struct *)walk->task) &&
	    outermost_sp(walk) - (unsigned long)end <= BOOT_STACK_GAP)
		return STACKWELL_END_WHOLE;
	if (frame.ra_below == MIPS_FRAME_LOST || (!frame.ra_below && !walk->interrupted))
		return STACKWELL_END_UNKNOWN_REGISTER;
	if (frame.fp_below == MIPS_FRAME_LOST)
		walk->fp = LOST_FP;
	else if (frame.fp_below && !sw_kernel_walk_read(walk, end - frame.fp_below, &walk->fp))
		return STACKWELL_END_BAD_FRAME;
	if ((frame.ra_below && !sw_kernel_walk_read(walk, end - frame.ra_below, &pc)) ||
	    !sw_kernel_walk_rise(walk, (unsigned long)end))
		return STACKWELL_END_BAD_FRAME;
	walk->pc = pc;
	walk->base = (unsigned long)end;
	walk->interrupted = false;
	return WALK_GOES_ON;
}

int sw_port_step(struct kernel_walk *walk)
{
	struct mips_frame frame;

	/* Only entry code can make a call from there. */
	if (!walk->interrupted && walk->base == outermost_sp(walk))
		return STACKWELL_END_WHOLE;
	frame = sw_mips_frame_at(walk->pc, !walk->interrupted);
	switch (frame.kind) {
	case MIPS_FRAME_OF_FUNCTION:
		return step_from_function(walk, frame);
	case MIPS_FRAME_OF_EXCEPTION:
		return step_from_entry_code(walk);
	case MIPS_FRAME_OF_FREED_CODE:
		return is_idle_task((struct task_struct *)walk->task) ? STACKWELL_END_WHOLE :
									STACKWELL_END_BAD_ADDRESS;
	default:
		return STACKWELL_END_NO_UNWIND_INFO;
	}
}

void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs)
{
	sw_kernel_walk_interrupted(walk, regs->cp0_epc, regs->regs[MIPS_SP], regs->regs[MIPS_RA]);
	walk->fp = regs->regs[MIPS_FP];
}

noinline notrace void sw_port_start_at_caller(struct kernel_walk *walk)
{
	asm volatile("move %0, $30" : "=r"(walk->fp));
	walk->pc = _RET_IP_;
	walk->base = (unsigned long)__builtin_dwarf_cfa();
}

int sw_port_start_blocked(struct kernel_walk *walk)
{
	const struct thread_struct *thread = &walk->task->thread;

	walk->pc = thread->reg31;
	walk->base = thread->reg29;
	walk->fp = thread->reg30;
	return WALK_GOES_ON;
}

noinline unsigned long sw_arch_caller_of_owner(const void *variable, unsigned int skipped)
{
	struct kernel_walk walk = sw_kernel_walk_of_current(current_stack_pointer);

	sw_port_start_at_caller(&walk);
	while (sw_port_step(&walk) == WALK_GOES_ON && !walk.interrupted) {
		if (walk.base > (unsigned long)variable && !skipped--)
			return walk.pc;
	}
	return 0;
}

static struct thread_info *thread_of(const struct pt_regs *user)
{
	return (struct thread_info *)ALIGN_DOWN((unsigned long)user, THREAD_SIZE);
}

/*
 * A system call leaves the program's frame pointer in its register, for whichever of the kernel's
 * functions needs that to save. So it is found by a walk up to the entry code, which calls through
 * its table. Where that code does anything else, the register may be a new thread's.
 */
static noinline bool find_user_fp(const struct pt_regs *user, u64 *fp)
{
	struct thread_info *thread = thread_of(user);
	struct kernel_walk walk = { .task = thread->task, .task_stack = thread };

	if (walk.task == current) {
		walk = sw_kernel_walk_of_current(current_stack_pointer);
		sw_port_start_at_caller(&walk);
	} else {
		walk.stack = (unsigned long)thread;
		sw_port_start_blocked(&walk);
	}
	while (sw_port_step(&walk) == WALK_GOES_ON)
		continue;
	*fp = walk.fp;
	return walk.base == (unsigned long)user && walk.fp != LOST_FP &&
	       (walk.fp == user->regs[MIPS_FP] ||
		(!walk.interrupted && sw_mips_follows_indirect_call(walk.pc)));
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return test_ti_thread_flag(thread_of(user), TIF_32BIT_ADDR) ? STACKWELL_ISA_NONE :
								      STACKWELL_ISA_MIPS64;
}

/* In a delay slot the saved address is the branch's, which has the same frame and runs again. */
void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	bool is_system_call = mips_is_in_system_call(user);
	unsigned long known = is_system_call ? SAVED_BY_SYSTEM_CALL : SAVED_BY_EXCEPTION;
	u64 fp;

	registers->pc = user->cp0_epc;
	registers->link = user->regs[MIPS_RA];
	registers->address_mask = ~0ULL;
	registers->known = sw_arch_user_isa(user) == ARCH_ISA.id ? known : 0;
	if (!registers->known)
		return;
	for (int i = 0; i < STACKWELL_NR_REGISTERS; i++)
		registers->r[i] = known & BIT(i) ? user->regs[i] : 0;
	if (is_system_call && find_user_fp(user, &fp)) {
		registers->r[MIPS_FP] = fp;
		registers->known |= BIT(MIPS_FP);
	}
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return regs->cp0_status & ST0_IE;
}

bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	return true;
}
