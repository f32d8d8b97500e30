/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The step from a call in a module, by its unwind table (Arm's EHABI32). For these the kernel's own
 * step takes a lock, and writes to the log where assembly has no entry or saves NEON's registers.
 * A module's tables are freed without RCU, so they are read as what may be anything.
 */
#ifndef STACKWELL_ARM_MODULES_H
#define STACKWELL_ARM_MODULES_H

#include <linux/sched.h>

#include <asm/stacktrace.h>
#include <asm/unwind.h>

#include "arch/arm_path.h"

#define MAX_TABLES_OF_MODULE 16
#define FINISH 0xb0

/* Where the 31 bits of the word at @address point, which are counted from that word. */
static inline u32 table_pointer(u32 address)
{
	return address + code_signed(kernel_word(address), 31);
}

/* The address of the entry for @pc, or 0. */
static inline u32 module_table_entry(const struct module *module, u32 pc)
{
	struct unwind_table table = { .mod_list.next = READ_ONCE(module->arch.unwind_list.next) };

	for (int i = 0; i < MAX_TABLES_OF_MODULE; i++) {
		const struct list_head *next = table.mod_list.next;
		u32 entry;

		if (!virt_addr_valid(next) ||
		    get_kernel_nofault(table, container_of(next, struct unwind_table, mod_list)))
			return 0;
		if (pc < table.begin_addr || pc >= table.end_addr || table.start >= table.stop)
			continue;
		entry = (u32)table.start;
		for (u32 count = table.stop - table.start; count > 1; count -= count / 2) {
			if (table_pointer(entry + count / 2 * sizeof(*table.start)) <= pc)
				entry += count / 2 * sizeof(*table.start);
		}
		return table_pointer(entry) <= pc ? entry : 0;
	}
	return 0;
}

/* The first is highest, and FINISH fills the rest. 0 if there are none, or too many. */
static inline u64 entry_opcodes(u32 entry)
{
	u32 word = kernel_word(entry + 4), more = table_pointer(entry + 4);

	if (word != 1 && !(word & BIT(31)))
		word = kernel_word(more);
	if (word >> 24 == 0x80)
		return (u64)word << 40 | 0xb0b0b0b0b0;
	if (word >> 16 == 0x8100)
		return (u64)word << 48 | 0xb0b0b0b0b0b0;
	if (word >> 16 == 0x8101)
		return (u64)word << 48 | (u64)kernel_word(more + 4) << 16 | 0xb0b0;
	return 0;
}

static inline bool frame_pop(const struct kernel_walk *walk, struct stackframe *frame,
			     u32 registers)
{
	for (u32 number = 0; number <= LR; number++) {
		if (!(registers & BIT(number)))
			continue;
		if ((number == FP || number == LR) &&
		    !sw_kernel_walk_read(walk, (void *)frame->sp,
					 number == FP ? &frame->fp : &frame->lr))
			return false;
		frame->sp += 4;
	}
	return registers && !(registers & (BIT(SP) | BIT(PC)));
}

/* Undoes the first opcode's part of a prologue. Returns its length, or 0. */
static inline u32 frame_undo(const struct kernel_walk *walk, struct stackframe *frame, u8 opcode,
			     u8 operand)
{
	switch (opcode) {
	case 0x00 ... 0x7f:
		frame->sp += (opcode & 0x40 ? -4 : 4) * (opcode % 0x40 + 1);
		return 1;
	case 0x80 ... 0x8f:
		return 2 * frame_pop(walk, frame, opcode % 16 << 12 | operand << 4);
	case 0x90 + FP:
		frame->sp = frame->fp;
		return 1;
	case 0xa0 ... 0xaf:
		return frame_pop(walk, frame,
				 GENMASK(4 + opcode % 8, 4) | (opcode & 8 ? BIT(LR) : 0));
	case 0xb1:
		return 2 * frame_pop(walk, frame, operand % 16);
	case 0xb2:
		frame->sp += 0x204 + 4 * operand;
		return operand < 0x80 ? 2 : 0;
	case 0xc8 ... 0xc9:
		frame->sp += 8 * (operand % 16 + 1);
		return 2;
	default:
		return 0;
	}
}

/* Needs interrupts off. After a path, the frame may begin below the walk's floor. */
static inline bool step_in_module(const struct kernel_walk *walk, struct stackframe *frame)
{
	const struct module *module = module_at(frame->pc);
	u32 entry = module ? module_table_entry(module, frame->pc) : 0;
	u64 opcodes = entry ? entry_opcodes(entry) : 0;
	struct kernel_walk whole_stack = *walk;

	whole_stack.floor = walk->stack;
	while (opcodes && opcodes >> 56 != FINISH) {
		u32 length = frame_undo(&whole_stack, frame, opcodes >> 56, opcodes >> 48);

		if (!length)
			return false;
		opcodes = opcodes << 8 * length | 0xb0b0 >> (16 - 8 * length);
	}
	frame->pc = frame->lr;
	return opcodes;
}

#endif
