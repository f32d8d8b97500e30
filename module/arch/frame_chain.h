/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where calls go through a link register, the kernel exports no unwinder that starts at given
 * registers, finds a leaf's caller and tells an end from an error. So frame_chain.c makes the
 * three kernel walks of arch.h out of one step, which the port supplies. May run in NMI.
 */
#ifndef STACKWELL_FRAME_CHAIN_H
#define STACKWELL_FRAME_CHAIN_H

#include <stackwell/lookahead.h>

#include "arch/arch.h"

struct kernel_walk {
	unsigned long pc;
	unsigned long base; /* the frame pointer; without frame records, the stack pointer */
	unsigned long fp; /* where that is not the base */
	unsigned long link;
	bool interrupted; /* so pc is no return address, and link holds */
	bool has_guessed; /* in the last step, which may have passed a caller */
	bool in_entry_code; /* for a port that learns this one step early */

	const struct task_struct *task;
	void *task_stack;
	unsigned long stack; /* the lowest address of the one that the walk is on */
	unsigned long floor; /* frames on it lie here or above */
	unsigned int nr_stacks;
};

/* Moves to the caller, or returns why there is none. */
int sw_port_step(struct kernel_walk *walk);
/* Begins at the instruction that @regs were saved at, by sw_kernel_walk_interrupted(). */
void sw_port_start_at_registers(struct kernel_walk *walk, const struct pt_regs *regs);
/* Sets pc and base for the frame that calls this. Only with ARCH_LACKS_FRAME_RECORDS. */
void sw_port_start_at_caller(struct kernel_walk *walk);
/* Sets pc and base for the task, which is switched out. Returns as sw_port_step() does. */
int sw_port_start_blocked(struct kernel_walk *walk);

/* A walk that is on the stack which has @sp, and has no frame yet. */
struct kernel_walk sw_kernel_walk_of_current(unsigned long sp);
/* Reads a word of the stack that the walk is on, at or above its floor. */
bool sw_kernel_walk_read(const struct kernel_walk *walk, const void *address, unsigned long *value);
/* Raises the floor to @address, or moves to the task's stack if it is there. */
bool sw_kernel_walk_rise(struct kernel_walk *walk, unsigned long address);
/* The same, but to any stack: @sp has to be known to have been a stack pointer. */
bool sw_kernel_walk_switch(struct kernel_walk *walk, unsigned long sp);
/* It is slow, and so only for code that a kprobe has hidden. */
bool sw_kernel_function_begins_at(unsigned long address);
struct frame_progress sw_kernel_walk_progress(struct kernel_walk *walk);

static inline void sw_kernel_walk_interrupted(struct kernel_walk *walk, unsigned long pc,
					      unsigned long base, unsigned long link)
{
	walk->pc = pc;
	walk->base = base;
	walk->link = link;
	walk->interrupted = true;
}

static inline bool sw_kernel_walk_holds(const struct kernel_walk *walk, const void *address,
					unsigned long expected)
{
	unsigned long value;

	return sw_kernel_walk_read(walk, address, &value) && value == expected;
}

/* Goes on with the code whose registers entry code has saved at these places. */
static inline int sw_kernel_walk_resume(struct kernel_walk *walk, const void *pc, const void *base,
					const void *link)
{
	walk->interrupted = true;
	if (sw_kernel_walk_read(walk, pc, &walk->pc) &&
	    sw_kernel_walk_read(walk, base, &walk->base) &&
	    sw_kernel_walk_read(walk, link, &walk->link))
		return WALK_GOES_ON;
	return STACKWELL_END_UNREADABLE;
}

#endif
