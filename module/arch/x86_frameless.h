/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's frame-pointer unwinder passes the caller of an interrupted function that has no
 * frame, or not yet, or no longer. That caller's address is then on top of the stack. May run in
 * NMI.
 */
#ifndef STACKWELL_X86_FRAMELESS_H
#define STACKWELL_X86_FRAMELESS_H

#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <stackwell/isa.h>

#include <asm/stacktrace.h>

#include "sample/kernel_chain.h"

#define ANY_CALLEE 1
#define MAX_FRAMELESS_BYTES 1024
#define MAX_FUNCTION_BYTES 16384
#define MAX_CLEARED_REGISTERS 9
#define PUSH_RBP 0x55
#define POP_RBP 0x5d
#define CALL 0xe8
#define CALL_BYTES 5
#define JUMP 0xe9
#define REX_B 0x41
#define REX_RB 0x45
#define MOV_RSP_RBP 0xe58948

/* The first byte is the lowest. Only the kernel's image and its modules are read. */
static u64 kernel_code(unsigned long address)
{
	u64 code;

	if (address < __START_KERNEL_map || address > MODULES_END - sizeof(code) ||
	    copy_from_kernel_nofault(&code, (void *)address, sizeof(code)))
		return 0;
	return code;
}

/* Entry code runs for a while with a program's own values in rsp and rbp. */
static unsigned long stack_word(struct stack_info *stack, unsigned long address)
{
	unsigned long *word = (unsigned long *)address;

	if (address % sizeof(*word) ||
	    (!object_is_on_stack(word) && !on_stack(stack, word, sizeof(*word))))
		return 0;
	return READ_ONCE_NOCHECK(*word);
}

/* Where the call before @address goes, or ANY_CALLEE; 0 if there is none. */
static unsigned long callee_before(unsigned long address)
{
	u64 code = kernel_code(address - 8);

	if ((u8)(code >> 24) == CALL)
		return address + (s32)(code >> 32);
	/* Through a register, or memory at a short or a long distance from one. */
	return (code >> 48 & 0xf8ff) == 0xd0ff || (code >> 40 & 0xf8ff) == 0x50ff ||
	       (code >> 16 & 0xf8ff) == 0x90ff;
}

/* An endbr64 and the tracer's five bytes may come first, each as itself or as a nop. */
static bool begins_with_frame(unsigned long function)
{
	u32 first = kernel_code(function);
	u64 code = kernel_code(function + (first == 0xfa1e0ff3 || first == 0x001f0f66 ? 4 : 0));

	return (u8)code == PUSH_RBP ||
	       (((u8)code == CALL || (u32)code == 0x00441f0f) && (u8)(code >> 40) == PUSH_RBP);
}

/*
 * A kprobe on a function's first instruction stands in the tracer's call, one byte past its start.
 * That call's return address is still below the stack pointer.
 */
static bool is_in_tracers_call(const struct pt_regs *regs, struct stack_info *stack)
{
	unsigned long call = regs->ip - 1;

	return (u8)kernel_code(call) == CALL &&
	       stack_word(stack, regs->sp - sizeof(call)) == call + CALL_BYTES;
}

static bool clears_register(u32 code)
{
	return (code & 0xc0ff) == 0xc031;
}

/* Between a pop of the frame pointer and the return, some kernels clear registers. */
static bool has_dropped_frame(unsigned long pc)
{
	u32 next = kernel_code(pc);

	if ((u8)next != JUMP && !clears_register((u8)next == REX_RB ? next >> 8 : next))
		return false;
	for (int i = 0; i <= MAX_CLEARED_REGISTERS; i++) {
		u32 before = kernel_code(pc - 4);

		if (before >> 24 == POP_RBP)
			return (u8)(before >> 16) != REX_B;
		if (!clears_register(before >> 16))
			break;
		pc -= (u8)(before >> 8) == REX_RB ? 3 : 2;
	}
	return false;
}

static bool is_before_any_frame(unsigned long function, unsigned long pc)
{
	if (pc - function > MAX_FRAMELESS_BYTES)
		return false;
	for (unsigned long at = function; at < pc; at += 6) {
		u64 code = kernel_code(at);

		for (unsigned int i = 0; i < 6 && at + i < pc; i++) {
			if ((code >> 8 * i & 0xffffff) == MOV_RSP_RBP)
				return false;
		}
	}
	return true;
}

/* Returns the caller that the frame pointer misses, STACKWELL_FRAME_GAP if one may be, or 0. */
static unsigned long frameless_caller(const struct pt_regs *regs, struct stack_info *stack)
{
	unsigned long top = stack_word(stack, regs->sp), pc = regs->ip, by_frame, callee, owner;

	/* It has been pushed, and is still the caller's. */
	if (top == regs->bp && regs->sp != regs->bp)
		top = stack_word(stack, regs->sp + sizeof(top));
	callee = callee_before(top);
	if (callee && (x86_words_outside_frame(kernel_code(pc), sizeof(top)) ||
		       begins_with_frame(pc) || has_dropped_frame(pc) ||
		       is_before_any_frame(callee, pc) || is_in_tracers_call(regs, stack)))
		return top;
	by_frame = stack_word(stack, regs->bp + sizeof(top));
	owner = callee_before(by_frame);
	if (top == by_frame || pc - owner < MAX_FUNCTION_BYTES)
		return 0;
	return callee || begins_with_frame(owner) ? STACKWELL_FRAME_GAP : 0;
}

#endif
