// SPDX-License-Identifier: GPL-2.0
#include <linux/kallsyms.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "arch/frame_chain.h"

/* A task's, a softirq's, an interrupt's, and one for emergencies. */
#define MAX_STACKS 4

static bool is_on(unsigned long stack, unsigned long address)
{
	return address - stack < THREAD_SIZE;
}

bool sw_kernel_walk_read(const struct kernel_walk *walk, const void *address, unsigned long *value)
{
	unsigned long at = (unsigned long)address;

	if (at < walk->floor || !is_on(walk->stack, at) || at % sizeof(*value))
		return false;
	/* The bounds of the other stacks are not exported, and are only inferred. */
	if (walk->stack != (unsigned long)walk->task_stack)
		return !copy_from_kernel_nofault(value, address, sizeof(*value));
	*value = READ_ONCE_NOCHECK(*(const unsigned long *)address);
	return true;
}

bool sw_kernel_walk_rise(struct kernel_walk *walk, unsigned long address)
{
	unsigned long task_stack = (unsigned long)walk->task_stack;

	if (walk->stack != task_stack && is_on(task_stack, address))
		walk->stack = task_stack;
	else if (address < walk->floor || !is_on(walk->stack, address))
		return false;
	walk->floor = address;
	return true;
}

bool sw_kernel_walk_switch(struct kernel_walk *walk, unsigned long sp)
{
	if (sw_kernel_walk_rise(walk, sp))
		return true;
	/* The task's own stack is the outermost. */
	if (walk->stack == (unsigned long)walk->task_stack || ++walk->nr_stacks == MAX_STACKS)
		return false;
	walk->stack = ALIGN_DOWN(sp, THREAD_SIZE);
	walk->floor = sp;
	return true;
}

static u64 read_code(void *unused, u64 address)
{
	__le64 bytes;

	if (copy_from_kernel_nofault(&bytes, (void *)(unsigned long)address, sizeof(bytes)))
		return 0;
	return le64_to_cpu(bytes);
}

noinline bool sw_kernel_function_begins_at(unsigned long address)
{
	char symbol[KSYM_SYMBOL_LEN];

	sprint_symbol(symbol, address);
	return strstr(symbol, "+0x0/");
}

struct frame_progress sw_kernel_walk_progress(struct kernel_walk *walk)
{
	struct frame_progress progress =
		look_ahead(&ARCH_ISA, walk->pc, walk->link, read_code, NULL);

	/* A kprobe puts a trap at a function's first instruction, or a jump to the tracer. */
	if (progress.is_guess &&
	    instruction_from(&ARCH_ISA, read_code(NULL, walk->pc)).effects &
		    (LEADS_ANYWHERE | JUMPS) &&
	    sw_kernel_function_begins_at(walk->pc))
		progress = (struct frame_progress){ 0 };
	/* Hand-written code may keep its return address in another register. */
	walk->has_guessed = progress.is_guess ||
			    (!ARCH_ISA.back_chain && progress.link_is_saved && !progress.has_frame);
	return progress;
}

/* A guess was right if the link register agrees with it. That may have a signature above. */
static bool add_gap_after_guess(struct kernel_chain *chain, struct kernel_walk *walk)
{
	bool is_sure =
		!walk->has_guessed || (!walk->interrupted && (u32)walk->pc == (u32)walk->link);

	walk->has_guessed = false;
	return is_sure || sw_kernel_chain_add_gap(chain);
}

static void follow(struct kernel_chain *chain, struct kernel_walk *walk)
{
	int result;

	if (!sw_kernel_chain_add(chain, walk->pc))
		return;
	while ((result = sw_port_step(walk)) == WALK_GOES_ON) {
		if (walk->pc < PAGE_SIZE || walk->pc >= STACKWELL_MARKER_MIN) {
			result = STACKWELL_END_BAD_ADDRESS;
			break;
		}
		if (!add_gap_after_guess(chain, walk) ||
		    (walk->interrupted && !sw_kernel_chain_add_interrupt(chain)) ||
		    !sw_kernel_chain_add(chain, walk->pc))
			return;
	}
	chain->end = result;
}

struct kernel_walk sw_kernel_walk_of_current(unsigned long sp)
{
	struct kernel_walk walk = { .task = current, .task_stack = task_stack_page(current) };

	sw_kernel_walk_switch(&walk, sp);
	return walk;
}

void sw_arch_walk_registers(struct kernel_chain *chain, struct pt_regs *regs)
{
	struct kernel_walk walk = sw_kernel_walk_of_current(kernel_stack_pointer(regs));

	sw_port_start_at_registers(&walk, regs);
	/* The registers that perf makes up have no link, and their pc is a return address. */
	if (walk.link)
		follow(chain, &walk);
	else
		sw_arch_walk_caller(chain, &(struct call_site){ walk.pc });
}

noinline void sw_arch_walk_caller(struct kernel_chain *chain, const struct call_site *site)
{
	struct kernel_walk walk = sw_kernel_walk_of_current(current_stack_pointer);

	if (ARCH_LACKS_FRAME_RECORDS)
		sw_port_start_at_caller(&walk);
	else if (ARCH_ISA.back_chain)
		walk.base = current_stack_pointer;
	else
		walk.base = (unsigned long)__builtin_frame_address(0);
	while (sw_port_step(&walk) == WALK_GOES_ON) {
		if (walk.pc == site->return_address) {
			follow(chain, &walk);
			return;
		}
	}
	if (sw_kernel_chain_add(chain, site->return_address))
		chain->end = STACKWELL_END_NO_UNWIND_INFO;
}

void sw_arch_walk_blocked(struct kernel_chain *chain, struct task_struct *task)
{
	struct kernel_walk walk = { .task = task, .task_stack = READ_ONCE(task->stack) };
	int result;

	walk.stack = (unsigned long)walk.task_stack;
	result = walk.stack ? sw_port_start_blocked(&walk) : STACKWELL_END_TASK_MOVED;
	if (result == WALK_GOES_ON)
		follow(chain, &walk);
	else
		chain->end = result;
}

/* These architectures save all registers before they let any interrupt in. */
bool sw_arch_user_registers_are_saved(struct pt_regs *regs)
{
	return true;
}
