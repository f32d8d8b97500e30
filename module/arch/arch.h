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
 * A port's header defines ARCH_ISA, the instruction set of its programs, for which the walk is
 * specialized; ARCH_IS_EXECUTABLE(entry), whether the value of a page table's entry lets a program
 * execute the page; and those of the macros below whose defaults do not suit it. Where the last
 * page table needs a reference and a mapping, it defines ARCH_FIND_PMD(address), which may be NULL.
 * Where a kprobe saves other registers than an interrupt would, ARCH_MEND_PROBE_REGISTERS().
 */
#if defined(CONFIG_X86_64)
#include "arch/x86.h"
#elif defined(CONFIG_ARM64) && !defined(CONFIG_CPU_BIG_ENDIAN)
#include "arch/arm64.h"
#elif defined(CONFIG_ARM) && defined(CONFIG_MMU) && !defined(CONFIG_CPU_BIG_ENDIAN)
#include "arch/arm.h"
#elif defined(CONFIG_RISCV) && defined(CONFIG_64BIT)
#include "arch/riscv.h"
#elif defined(CONFIG_PPC64) && defined(CONFIG_CPU_LITTLE_ENDIAN)
#include "arch/powerpc.h"
#elif defined(CONFIG_S390)
#include "arch/s390.h"
#elif defined(CONFIG_MIPS) && defined(CONFIG_64BIT) && defined(CONFIG_CPU_LITTLE_ENDIAN)
#include "arch/mips.h"
#else
#error "Stackwell has no unwinder for this architecture; docs/porting.md says what one needs."
#endif

/* Of 32-bit programs on a 64-bit kernel. */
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
/* Whether freeing a page table waits only for the CPUs that run its process. */
#ifndef ARCH_FREES_TABLES_BY_INTERRUPT
#define ARCH_FREES_TABLES_BY_INTERRUPT false
#endif
/* Whether nothing waits before a table that leads to other tables is freed. */
#ifndef ARCH_FREES_UPPER_TABLES_AT_ONCE
#define ARCH_FREES_UPPER_TABLES_AT_ONCE false
#endif
/* Of the kernel. The port then has a sw_port_start_at_caller(). */
#ifndef ARCH_LACKS_FRAME_RECORDS
#define ARCH_LACKS_FRAME_RECORDS false
#endif
/* Of a 64-bit thread that is current or switched out. 0 where no runtime is known to need it. */
#ifndef ARCH_THREAD_POINTER
#define ARCH_THREAD_POINTER(task) 0
#endif
/* The number of the one that @task is in, which has saved the registers @user; or less than 0. */
#ifndef ARCH_SYSTEM_CALL
#define ARCH_SYSTEM_CALL syscall_get_nr
#endif
/* task_pt_regs() for the task with this stack. */
#ifndef ARCH_SAVED_USER_REGS
#define ARCH_SAVED_USER_REGS(stack) \
	((struct pt_regs *)((stack) + ((void *)task_pt_regs(current) - task_stack_page(current))))
#endif
/* Whether perf leaves them as zeros. The port then has a sw_arch_caller_of_owner(). */
#ifndef ARCH_LACKS_TRACEPOINT_REGISTERS
#define ARCH_LACKS_TRACEPOINT_REGISTERS false
#endif
/* Whether irq_work waits for the next tick. The port then defines ARCH_INTERRUPT_IS_PENDING. */
#ifndef ARCH_LACKS_WORK_INTERRUPT
#define ARCH_LACKS_WORK_INTERRUPT false
#endif
/* Why the module must not run on this machine, or NULL. */
#ifndef ARCH_OBSTACLE
#define ARCH_OBSTACLE NULL
#endif

/* The frame of a function that is calling. Only x86's tables need more than the address. */
struct call_site {
	unsigned long return_address;
	unsigned long sp;
	unsigned long fp;
};

/* That of the function which uses this. */
#ifndef OWN_CALL_SITE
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

/* The return address of the frame that has this @variable, or of one @skipped further out; or 0. */
unsigned long sw_arch_caller_of_owner(const void *variable, unsigned int skipped);

/* Of the user code whose registers are @user. */
enum stackwell_isa sw_arch_user_isa(struct pt_regs *user);
/* Only writes @registers. Those of r[] that it does not mark as known it zeroes, or leaves. */
void sw_arch_user_registers(struct stackwell_registers *registers, struct pt_regs *user);

/* In an NMI that interrupted kernel mode: whether task_pt_regs() had been filled in by then. */
bool sw_arch_user_registers_are_saved(struct pt_regs *regs);
bool sw_arch_interrupts_were_on(struct pt_regs *regs);
/* False for an event that would misbehave with an overflow handler other than perf's. */
bool sw_arch_event_is_supported(const struct perf_event_attr *attr);

#endif
