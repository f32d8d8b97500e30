/* SPDX-License-Identifier: GPL-2.0 */
/* How long an x86 instruction is, and what it does to the stack and the flow of control. */
#ifndef UNWIND_X86_DECODE_H
#define UNWIND_X86_DECODE_H

#include "base/types.h"

#define X86_MAX_LENGTH 15
#define REX_B 1
#define REX_X 2
#define REX_R 4
#define REX_W 8

/* Registers as instructions encode them. */
enum {
	X86_BX = 3,
	X86_SP = 4,
	X86_BP = 5,
	X86_REGISTERS = 16,
	X86_NO_REGISTER = 0xff
};

enum x86_action {
	X86_INVALID, /* or unknown here */
	X86_OTHER,
	X86_NOP,
	X86_PUSH, /* @reg, if it is a register that is pushed */
	X86_POP,
	X86_ADD_TO_SP, /* sp += value */
	X86_SP_TO_BP, /* bp = sp + value */
	X86_BP_TO_SP, /* sp = bp + value */
	X86_LEAVE,
	X86_CALL,
	X86_BRANCH, /* by value from the next instruction, or not at all */
	X86_JUMP, /* by value */
	X86_JUMP_INDIRECT, /* to @reg, or to *(base + value), if either is a register */
	X86_RETURN,
	X86_TRAP,
};

/* What an X86_OTHER does with a whole register. */
enum x86_move {
	X86_NO_MOVE,
	X86_COPY, /* reg = base + value */
	X86_LOAD, /* reg = *(base + value) */
	X86_STORE, /* *(base + value) = reg */
};

struct x86_instruction {
	u8 length; /* at least 1 */
	u8 action;
	u8 reg;
	u8 move;
	u8 base;
	u32 written; /* X86_OTHER: a bit for each register that may change */
	s64 value;
};

/* @size is at least 1. @word is 8 for 64-bit code and 4 for 32-bit code. */
struct x86_instruction x86_decode(const u8 *bytes, size_t size, unsigned int word);
/*
 * An opcode's letters in the decoder's two tables. @map is 0, or 1 to 3 after 0f, 0f 38 and 0f 3a.
 * The destination is that with no prefix, and with 0 in ModRM's reg.
 */
char x86_operands_of(u8 map, u8 opcode);
char x86_destination_of(u8 map, u8 opcode);

#endif
