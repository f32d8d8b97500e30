// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/task_stack.h>

#include <asm/unwind.h>

#include "arch/arch.h"
#include "arch/x86_frameless.h"

/* For the interrupted function whose @regs those are, if any. Returns as sw_kernel_chain_add(). */
static bool add_frameless_caller(struct kernel_chain *chain, struct unwind_state *state,
				 const struct pt_regs *regs)
{
	unsigned long caller;

	if (!IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) || !regs || state->task != current)
		return true;
	caller = frameless_caller(regs, &state->stack_info);
	if (caller == STACKWELL_FRAME_GAP)
		return sw_kernel_chain_add_gap(chain);
	return !caller || sw_kernel_chain_add(chain, caller);
}

static void follow(struct kernel_chain *chain, struct unwind_state *state)
{
	for (; !unwind_done(state); unwind_next_frame(state)) {
		struct pt_regs *entry = unwind_get_entry_regs(state, NULL);
		unsigned long address;

		if (entry && user_mode(entry)) {
			chain->end = STACKWELL_END_WHOLE;
			return;
		}
		address = unwind_get_return_address(state);
		if (!address) {
			chain->end = STACKWELL_END_BAD_ADDRESS;
			return;
		}
		if ((entry && !sw_kernel_chain_add_interrupt(chain)) ||
		    !sw_kernel_chain_add(chain, address) ||
		    !add_frameless_caller(chain, state, entry))
			return;
	}
	chain->end = unwind_error(state) ? STACKWELL_END_NO_UNWIND_INFO : STACKWELL_END_WHOLE;
}

void sw_arch_walk_registers(struct kernel_chain *chain, struct pt_regs *regs)
{
	struct unwind_state state;

	/* This flag is set in any real register; perf leaves it clear in those that it makes up. */
	if (regs->flags & X86_EFLAGS_FIXED) {
		unwind_start(&state, current, regs, NULL);
		if (!sw_kernel_chain_add(chain, regs->ip) ||
		    !add_frameless_caller(chain, &state, regs))
			return;
	} else {
		unwind_start(&state, current, NULL, (unsigned long *)regs->sp);
	}
	follow(chain, &state);
}

/* Unwinding our own frames, to find the site, costs as much as a third of a usual chain. */
void sw_arch_walk_caller(struct kernel_chain *chain, const struct call_site *site)
{
	struct unwind_state state;

	if (site->sp) {
		struct pt_regs regs = { .ip = site->return_address,
					.sp = site->sp,
					.bp = site->fp,
					.cs = __KERNEL_CS };

		unwind_start(&state, current, &regs, NULL);
		if (sw_kernel_chain_add(chain, site->return_address))
			follow(chain, &state);
		return;
	}
	unwind_start(&state, current, NULL, NULL);
	while (!unwind_done(&state) && state.ip != site->return_address)
		unwind_next_frame(&state);
	if (!unwind_done(&state))
		follow(chain, &state);
	else if (sw_kernel_chain_add(chain, site->return_address))
		chain->end = STACKWELL_END_NO_UNWIND_INFO;
}

void sw_arch_walk_blocked(struct kernel_chain *chain, struct task_struct *task)
{
	struct unwind_state state;

	unwind_start(&state, task, NULL, NULL);
#ifdef CONFIG_RETHOOK
	/*
	 * The unwinder gets past a kretprobe only in a task that is asleep, and may warn in
	 * another.
	 */
	if (READ_ONCE(task->rethooks.first)) {
		if (unwind_done(&state) || sw_kernel_chain_add(chain, state.ip))
			chain->end = STACKWELL_END_RETURN_PROBE;
		return;
	}
#endif
	follow(chain, &state);
}

enum stackwell_isa sw_arch_user_isa(struct pt_regs *user)
{
	return user_64bit_mode(user) ? STACKWELL_ISA_X86_64 : STACKWELL_ISA_I386;
}

static void i386_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	const unsigned long values[] = { user->ax, user->cx, user->dx, user->bx,
					 user->sp, user->bp, user->si, user->di };

	for (unsigned int i = 0; i < ARRAY_SIZE(values); i++)
		registers->r[i] = (u32)values[i];
	registers->known = 0xff;
}

void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user)
{
	__u64 *r = registers->r;

	registers->pc = user->ip;
	registers->link = 0;
	registers->address_mask = ~0ULL;
	if (!user_64bit_mode(user)) {
		i386_registers(registers, user);
		return;
	}
	r[0] = user->ax;
	r[1] = user->dx;
	r[2] = user->cx;
	r[3] = user->bx;
	r[4] = user->si;
	r[5] = user->di;
	r[6] = user->bp;
	r[7] = user->sp;
	r[8] = user->r8;
	r[9] = user->r9;
	r[10] = user->r10;
	r[11] = user->r11;
	r[12] = user->r12;
	r[13] = user->r13;
	r[14] = user->r14;
	r[15] = user->r15;
	registers->known = 0xffff;
}

/* Entry code runs on the user's stack or the trampoline's, and then pushes the registers. */
bool sw_arch_user_registers_are_saved(struct pt_regs *regs)
{
	bool in_interrupt_handler = hardirq_count() > HARDIRQ_OFFSET || in_serving_softirq();

	return in_interrupt_handler || (regs->sp >= (unsigned long)task_stack_page(current) &&
					regs->sp < (unsigned long)task_pt_regs(current));
}

bool sw_arch_interrupts_were_on(struct pt_regs *regs)
{
	return regs->flags & X86_EFLAGS_IF;
}

/* Intel turns a sample of every branch into its branch trace store, which calls no handler. */
bool sw_arch_event_is_supported(const struct perf_event_attr *attr)
{
	bool counts_branches = attr->type == PERF_TYPE_HARDWARE ?
				       (u32)attr->config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS :
				       attr->type == PERF_TYPE_RAW && (u16)attr->config == 0xc4;

	return !counts_branches || attr->freq || attr->sample_period != 1;
}
