// SPDX-License-Identifier: GPL-2.0
#include "arch/frame_chain.h"

#define FP 29
#define LR 30

/* A signature fills the bits between the address and bit 55, which tells whose address it is. */
static u64 user_address_mask(void)
{
	return BIT_ULL(vabits_actual) - 1;
}

static unsigned long without_signature(unsigned long address)
{
	return address & BIT(55) ? address | ~user_address_mask() : 0;
}

/* Entry code makes a record within the registers that it saves: a copy of two of them, or zeros. */
static bool is_entry_record(const struct kernel_walk *walk, const struct pt_regs *regs,
			    unsigned long fp, unsigned long pc)
{
	return sw_kernel_walk_holds(walk, &regs->sp, (unsigned long)(regs + 1)) &&
	       ((!fp && !pc) || (sw_kernel_walk_holds(walk, &regs->regs[FP], fp) &&
				 sw_kernel_walk_holds(walk, &regs->pc, pc)));
}

static int step_by_record(struct kernel_walk *walk)
{
	const unsigned long *record = (unsigned long *)walk->base;
	const struct pt_regs *regs = (void *)record - offsetof(struct pt_regs, stackframe);
	int result = WALK_GOES_ON;
	unsigned long fp, pc;

	if (regs == ARCH_SAVED_USER_REGS(walk->task_stack))
		return STACKWELL_END_WHOLE;
	if (walk->base - walk->stack >= THREAD_SIZE && !sw_kernel_walk_rise(walk, walk->base))
		return STACKWELL_END_BAD_FRAME;
	if (!sw_kernel_walk_read(walk, record, &fp) || !sw_kernel_walk_read(walk, record + 1, &pc))
		return STACKWELL_END_BAD_FRAME;
	if (is_entry_record(walk, regs, fp, pc)) {
		result = sw_kernel_walk_resume(walk, &regs->pc, &regs->regs[FP], &regs->regs[LR]);
	} else {
		walk->pc = without_signature(pc);
		walk->base = fp;
	}
	walk->floor = (unsigned long)(record + 2);
	return result;
}

int sw_port_step(struct kernel_walk *walk)
{
	if (walk->interrupted) {
		walk->interrupted = false;
		if (!sw_kernel_walk_progress(walk).link_is_saved) {
			walk->pc = without_signature(walk->link);
			return WALK_GOES_ON;
		}
	}
	return step_by_record(walk);
}

void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs)
{
	sw_kernel_walk_interrupted(walk, regs->pc, regs->regs[FP], regs->regs[LR]);
}

int sw_port_start_blocked(struct kernel_walk *walk)
{
	walk->pc = without_signature(thread_saved_pc(walk->task));
	walk->base = thread_saved_fp(walk->task);
	return WALK_GOES_ON;
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return compat_user_mode(user) ? STACKWELL_ISA_ARM : STACKWELL_ISA_ARM64;
}

static void arm_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	for (int i = 0; i < 15; i++)
		registers->r[i] = (u32)user->regs[i];
	registers->link = (u32)user->compat_lr;
	registers->address_mask = U32_MAX;
	registers->r[ARM_STATUS] = user->pstate & PSR_AA32_T_BIT;
	registers->known = GENMASK(14, 0) | BIT(ARM_STATUS);
}

void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	registers->pc = user->pc;
	if (compat_user_mode(user)) {
		arm_registers(registers, user);
		return;
	}
	memcpy(registers->r, user->regs, sizeof(user->regs));
	registers->r[isa_arm64.sp] = user->sp;
	registers->link = user->regs[LR];
	registers->address_mask = user_address_mask();
	registers->known = U32_MAX;
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return !(regs->pstate & PSR_I_BIT) && irqs_priority_unmasked(regs);
}

/* The kernel steps past a breakpoint only for perf's own handler; ours would hit it for ever. */
bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_BREAKPOINT;
}
