/* SPDX-License-Identifier: GPL-2.0 */
/* What each architecture supplies. All of it may run in NMI and under scheduler locks. */
#ifndef STACKWELL_ARCH_H
#define STACKWELL_ARCH_H

#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <stackwell/isa.h>

#include "sample/kernel_chain.h"

/*
 * The instruction sets of 64-bit and of 32-bit programs, for each of which the walk is specialized;
 * and whether the value of a page table's entry lets a program execute the page.
 */
#if defined(CONFIG_X86_64)
#define ARCH_ISA isa_x86_64
#define ARCH_NARROW_ISA isa_i386
#define ARCH_IS_EXECUTABLE(entry) (((entry) & (_PAGE_PRESENT | _PAGE_NX)) == _PAGE_PRESENT)
#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)
#define ARCH_ISA isa_arm64
#define ARCH_NARROW_ISA isa_arm
#define ARCH_IS_EXECUTABLE(entry) (((entry) & (PTE_VALID | PTE_UXN)) == PTE_VALID)
#define ARCH_MAY_BE_A_GUESTS(folio) (!is_kernel_in_hyp_mode() && folio_maybe_dma_pinned(folio))
#elif defined(CONFIG_RISCV) && defined(CONFIG_64BIT)
#define ARCH_ISA isa_riscv64
#define ARCH_IS_EXECUTABLE(entry) (_PAGE_EXEC & (entry))
#elif defined(CONFIG_PPC64) && defined(CONFIG_CPU_LITTLE_ENDIAN)
#define ARCH_ISA isa_ppc64
#define ARCH_IS_EXECUTABLE(entry) (_PAGE_EXEC & (entry))
#elif defined(CONFIG_S390)
#define ARCH_ISA isa_s390x
#define ARCH_IS_EXECUTABLE(entry) (!((entry) & (_PAGE_NOEXEC | _PAGE_INVALID)))
#define ARCH_VDSO(mm) READ_ONCE((mm)->context.vdso_base)
#define ARCH_ADDRESS_LIMIT READ_ONCE(current->mm->context.asce_limit)
#define ARCH_MAY_BE_A_GUESTS(folio) \
	(!folio_test_hugetlb(folio) && test_bit(PG_arch_1, folio_flags(folio, 0)))
#else
#error "Stackwell has no unwinder for this architecture; docs/porting.md says what one needs."
#endif

#ifndef ARCH_NARROW_ISA
#define ARCH_NARROW_ISA isa_none
#endif
/* The page tables would take a higher address for another. */
#ifndef ARCH_ADDRESS_LIMIT
#define ARCH_ADDRESS_LIMIT TASK_SIZE
#endif
/* For an anonymous or shared folio: reading a confidential guest's would take it from the guest. */
#ifndef ARCH_MAY_BE_A_GUESTS
#define ARCH_MAY_BE_A_GUESTS(folio) false
#endif
#ifndef ARCH_VDSO
#define ARCH_VDSO(mm) ((unsigned long)READ_ONCE((mm)->context.vdso))
#endif

/* task_pt_regs() for the task with this @stack. On powerpc that is NULL until the first exec. */
static inline struct pt_regs *sw_arch_saved_user_regs(void *stack)
{
	if (IS_ENABLED(CONFIG_PPC64))
		return (struct pt_regs *)(stack + THREAD_SIZE) - 1;
	return stack + ((void *)task_pt_regs(current) - task_stack_page(current));
}

/* The frame of a function that is calling. Only x86's tables need more than the address. */
struct call_site {
	unsigned long return_address;
	unsigned long sp;
	unsigned long fp;
};

/* That of the function which uses this. */
#if defined(CONFIG_X86_64) && defined(CONFIG_UNWINDER_ORC) && !defined(__CHECKER__)
#define OWN_CALL_SITE                                                         \
	(&(struct call_site){ _RET_IP_, (unsigned long)__builtin_dwarf_cfa(), \
			      READ_ONCE_NOCHECK(*(unsigned long *)__builtin_frame_address(0)) })
#else
#define OWN_CALL_SITE (&(struct call_site){ _RET_IP_ })
#endif

/* The three walks add frames from the leaf on, none of them ours, and set the chain's end. */

/* @regs are of kernel mode and come from perf: an interrupt's, or made up by a tracepoint. */
void sw_arch_walk_registers(struct kernel_chain *chain, struct pt_regs *regs);
/* From a frame of the current stack. */
void sw_arch_walk_caller(struct kernel_chain *chain, const struct call_site *site);
/*
 * A task that is switched out. If it runs or exits meanwhile the result is dropped, but the
 * walk must stay within the stack, which compat_hold_stack() keeps; task->stack may become NULL.
 */
void sw_arch_walk_blocked(struct kernel_chain *chain, struct task_struct *task);

/* Of the user code whose registers are @user. */
enum stackwell_isa sw_arch_user_isa(struct pt_regs *user);
/* Only writes @registers. Those of r[] that it does not mark as known it zeroes, or leaves. */
void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user);

/* Of a 64-bit thread that is current or switched out. 0 where no runtime is known to need it. */
static inline u64 sw_arch_thread_pointer(const struct task_struct *task)
{
#if defined(CONFIG_X86_64)
	return READ_ONCE(task->thread.fsbase);
#elif defined(CONFIG_ARM64)
	/* A program sets the register itself. In the middle of a switch it is the next thread's. */
	return task == current && !in_nmi() ? read_sysreg(tpidr_el0) :
					      READ_ONCE(task->thread.uw.tp_value);
#else
	return 0;
#endif
}

/* In an NMI that interrupted kernel mode: whether task_pt_regs() had been filled in by then. */
bool sw_arch_user_registers_are_saved(struct pt_regs *regs);
bool sw_arch_interrupts_were_on(struct pt_regs *regs);
/* False for an event that would misbehave with an overflow handler other than perf's. */
bool sw_arch_event_is_supported(const struct perf_event_attr *attr);

#endif
