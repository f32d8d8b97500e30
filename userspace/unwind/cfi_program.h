/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a function's call frame instructions once, and stops at each row. They are not trusted. */
#ifndef UNWIND_CFI_PROGRAM_H
#define UNWIND_CFI_PROGRAM_H

#include <stackwell/isa.h>

#include "elf/frame_section.h"

#define MAX_REMEMBERED_ROWS 64

/* The registers that are followed. */
enum cfi_column {
	COLUMN_RA,
	COLUMN_FP,
	COLUMN_AUX,
	COLUMN_SP,
	NR_COLUMNS
};

/* Where the caller's value of a register is. */
struct cfi_place {
	enum {
		PLACE_UNCHANGED, /* also where nothing was said */
		PLACE_UNDEFINED,
		PLACE_AT_CFA, /* in memory at the CFA + @number */
		PLACE_IN_REGISTER, /* @number */
		PLACE_AT_EXPRESSION,
		PLACE_COMPUTED, /* it is stored nowhere */
	} kind;
	union {
		s64 number;
		struct instructions expression;
	};
};

struct cfi_row {
	enum {
		CFA_UNDEFINED,
		CFA_REGISTER, /* plus the offset */
		CFA_EXPRESSION,
	} cfa_kind;
	u64 cfa_register;
	s64 cfa_offset;
	struct instructions cfa_expression;
	struct cfi_place places[NR_COLUMNS];
};

struct cfi_program {
	/* After cfi_program_next_row(): @row holds from @start to @end, which is above it. */
	struct cfi_row row;
	u64 start;
	u64 end;

	struct frame_section *section;
	const struct isa *isa;
	u32 cie_number;
	struct cie cie;
	struct cursor cursor;
	u64 function_end;
	u64 registers[NR_COLUMNS];
	struct cfi_row initial; /* what @cie says */
	size_t nr_remembered;
	struct cfi_row remembered[MAX_REMEMBERED_ROWS];
};

void cfi_program_init(struct cfi_program *program, const struct isa *isa,
		      struct frame_section *section);
/* Goes to before the first row of one of the section's functions. */
void cfi_program_begin(struct cfi_program *program, const struct fde_range *function);
/* Returns false at the function's end, or before it if an instruction is damaged or unknown. */
bool cfi_program_next_row(struct cfi_program *program);

/* A step of a DWARF expression: a DW_OP_* code and its operands. */
struct cfi_operation {
	u8 code;
	u64 first;
	u64 second;
};

#define MAX_OPERATIONS 16

/*
 * Decodes an expression of the present row. Returns how many operations it has; or 0 if there are
 * too many, or one is not plain arithmetic on registers, constants and memory.
 */
size_t cfi_program_expression(const struct cfi_program *program, struct instructions expression,
			      struct cfi_operation operations[MAX_OPERATIONS]);

#endif
