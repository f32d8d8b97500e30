// SPDX-License-Identifier: GPL-2.0
/* The kernel's unwinder takes each step from a call. The walk's base is the stack pointer. */
#include "arch/arm_modules.h"
#include "compat/arm_unwind.h"

#define PUSHED_ARGUMENT_BYTES 8 /* of a system call */
#define KPROBE_TRAP 0x07f001f8 /* without its condition */

static bool is_outermost(const struct kernel_walk *walk, unsigned long sp)
{
	unsigned long entry = (unsigned long)ARCH_SAVED_USER_REGS(walk->task_stack);

	return sp >= entry - PUSHED_ARGUMENT_BYTES &&
	       sp - (unsigned long)walk->task_stack <= THREAD_SIZE;
}

static bool is_on_a_stack(const struct kernel_walk *walk, unsigned long address)
{
	return address - walk->stack < THREAD_SIZE ||
	       address - (unsigned long)walk->task_stack < THREAD_SIZE;
}

/*
 * Moves @frame, which is at a call, to its caller. Where stacks are switched the unwinder reads
 * through the frame pointer unchecked, so one that is on no stack is replaced by a stack's top.
 */
static bool step_by_table(const struct kernel_walk *walk, struct stackframe *frame)
{
	if (frame->sp - walk->stack > THREAD_SIZE ||
	    (walk->stack != (unsigned long)walk->task_stack &&
	     walk->stack != ALIGN_DOWN(current_stack_pointer, THREAD_SIZE)))
		return false;
	if (!virt_addr_valid((void *)frame->pc))
		return step_in_module(walk, frame);
	if (!is_on_a_stack(walk, frame->fp))
		frame->fp = (unsigned long)walk->task_stack + THREAD_SIZE - sizeof(long);
	return compat_unwind_once(frame);
}

/* A kprobe has put a trap or a jump in the place of an instruction, which is then not known. */
static bool is_probed_entry(unsigned long pc)
{
	u32 code = kernel_word(pc);

	return ((code & 0x0fffffff) == KPROBE_TRAP || code >> 24 == 0xea) &&
	       sw_kernel_function_begins_at(pc);
}

/* Whether the path has saved it for the caller, @depth bytes below the frame's top. */
static bool is_saved(const struct path_register *saved, const struct stackframe *caller, u32 depth)
{
	return saved->pushed_at &&
	       (!saved->may_be_a_spill || saved->pushed_at == caller->sp - depth);
}

static bool step_from_interrupted(const struct kernel_walk *walk, struct stackframe *frame)
{
	struct arm_path path = { walk->pc, walk->base, { walk->link }, { walk->fp } };
	enum path_event event = path_follow(walk, &path);

	if (event == PATH_IS_LOST) {
		*frame = (struct stackframe){ .fp = walk->fp, .sp = walk->base, .pc = walk->link };
		return is_probed_entry(walk->pc);
	}
	*frame = (struct stackframe){ .fp = path.fp.value, .sp = path.sp, .pc = path.pc };
	if (event == PATH_RETURNS)
		return true;
	if (!step_by_table(walk, frame))
		return false;
	if (is_saved(&path.link, frame, 4))
		frame->pc = path.link.pushed;
	if (is_saved(&path.fp, frame, 8))
		frame->fp = path.fp.pushed;
	return true;
}

/* Whether the step to @frame has restored the registers that entry code saved. */
static bool has_left_exception(const struct kernel_walk *walk, const struct stackframe *frame)
{
	const struct pt_regs *regs = (struct pt_regs *)walk->base;

	return !walk->interrupted && sw_kernel_walk_holds(walk, &regs->ARM_sp, frame->sp) &&
	       sw_kernel_walk_holds(walk, &regs->ARM_lr, frame->lr) &&
	       sw_kernel_walk_holds(walk, &regs->ARM_pc, frame->pc);
}

/* An idle task has its first frames where another has the registers of its program. */
int sw_port_step(struct kernel_walk *walk)
{
	struct stackframe frame = { .fp = walk->fp, .sp = walk->base, .pc = walk->pc - 4 };
	bool is_idle = is_idle_task(walk->task), may_be_root = is_outermost(walk, walk->base);
	bool is_exception;

	if (may_be_root && !is_idle && !walk->interrupted)
		return STACKWELL_END_WHOLE;
	if (!(walk->interrupted ? step_from_interrupted : step_by_table)(walk, &frame) || !frame.pc)
		return may_be_root ? STACKWELL_END_WHOLE : STACKWELL_END_NO_UNWIND_INFO;
	is_exception = has_left_exception(walk, &frame);
	/* The function that has switched to the interrupts' stack has nothing on it. */
	if ((frame.sp == walk->base && !walk->interrupted) ||
	    !sw_kernel_walk_rise(walk, frame.sp - (frame.sp == walk->stack + THREAD_SIZE)))
		return may_be_root ? STACKWELL_END_WHOLE : STACKWELL_END_BAD_FRAME;
	if (!is_exception && !is_call(kernel_word(frame.pc - 4))) {
		if (!is_outermost(walk, frame.sp))
			return STACKWELL_END_BAD_ADDRESS;
		if (is_idle)
			return STACKWELL_END_WHOLE;
		/* Entry code has set this itself, and the byte before it is not of that code. */
		frame.pc++;
	}
	walk->pc = frame.pc;
	walk->base = frame.sp;
	walk->fp = frame.fp;
	walk->link = frame.lr;
	walk->interrupted = is_exception;
	return WALK_GOES_ON;
}

void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs)
{
	/* Compilers keep any number in the link register, but 0 stands for made-up registers. */
	unsigned long link = regs->ARM_lr ?: !!regs->ARM_ORIG_r0;

	sw_kernel_walk_interrupted(walk, regs->ARM_pc, regs->ARM_sp, link);
	walk->fp = regs->ARM_fp;
}

noinline notrace void sw_port_start_at_caller(struct kernel_walk *walk)
{
	asm volatile("mov %0, fp" : "=r"(walk->fp));
	walk->pc = _RET_IP_;
	walk->base = (unsigned long)__builtin_dwarf_cfa();
}

int sw_port_start_blocked(struct kernel_walk *walk)
{
	walk->pc = thread_saved_pc(walk->task);
	walk->base = thread_saved_sp(walk->task);
	walk->fp = thread_saved_fp(walk->task);
	return WALK_GOES_ON;
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return STACKWELL_ISA_ARM;
}

void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	for (int i = 0; i < PC; i++)
		registers->r[i] = user->uregs[i];
	registers->pc = user->ARM_pc;
	registers->link = user->ARM_lr;
	registers->address_mask = U32_MAX;
	registers->r[ARM_STATUS] = user->ARM_cpsr & PSR_T_BIT;
	registers->known = GENMASK(LR, 0) | BIT(ARM_STATUS);
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return interrupts_enabled(regs);
}

/* The kernel steps past a breakpoint only for perf's own handler; ours would hit it for ever. */
bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_BREAKPOINT;
}
