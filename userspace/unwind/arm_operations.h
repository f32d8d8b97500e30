/* SPDX-License-Identifier: GPL-2.0 */
/* What the two encodings of 32-bit arm, ARM and Thumb, have in common. */
#ifndef UNWIND_ARM_OPERATIONS_H
#define UNWIND_ARM_OPERATIONS_H

#include "unwind/link_trace.h"

#define ARM_SP 13
#define ARM_LR 14
#define ARM_PC 15

/* The work on one instruction. */
struct arm_decoding {
	const struct code_bytes *code;
	u64 address;
	u64 pc; /* as an address of data is counted from it */
	struct link_instruction *found;
};

/* A load or a store of one register or two. */
struct arm_access {
	bool is_load;
	u8 size; /* in bytes; 8 for two registers */
	u8 first;
	u8 second;
	u8 base;
	bool has_offset; /* and not a register in its place */
	bool is_post_indexed;
	bool writes_back;
	s32 offset;
};

enum arm_table_form {
	ARM_TABLE_BYTES, /* tbb */
	ARM_TABLE_HALVES, /* tbh */
	ARM_TABLE_DISTANCES, /* words, from the table */
	ARM_TABLE_ADDRESSES,
};

static inline bool code_bit(u32 code, unsigned int number)
{
	return code >> number & 1;
}

static inline u32 arm_rotate_right(u32 value, unsigned int bits)
{
	return value >> bits % 32 | value << (32 - bits) % 32;
}

/* For an instruction's four bits of condition. */
static inline u8 arm_condition(u32 field)
{
	return field < 14 ? LINK_SOMETIMES + 2 + field : 0;
}

/* In all of these, to write to the program counter is to jump. */
void arm_write(const struct arm_decoding *at, u8 number);
void arm_add(const struct arm_decoding *at, u8 to, u8 from, s32 value);
/* @kind is LINK_SUM or LINK_DIFFERENCE. */
void arm_combine(const struct arm_decoding *at, u8 kind, u8 to, u8 from, u8 other);
void arm_access(const struct arm_decoding *at, struct arm_access access);
/* These two take the bits of the ARM encoding, which 32-bit Thumb has too, its first half high. */
void arm_access_many(const struct arm_decoding *at, u32 code);
void arm_coprocessor(const struct arm_decoding *at, u32 code);

/* A jump by a table at @table, which has at most @limit entries. */
void arm_switch(const struct arm_decoding *at, enum arm_table_form form, u64 table, u32 limit);
u64 arm_case_target(const struct code_bytes *code, const struct link_instruction *jump, u32 number);

#endif
