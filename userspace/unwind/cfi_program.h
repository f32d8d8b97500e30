/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a function's call frame instructions once, and stops at each row. They are not trusted. */
#ifndef UNWIND_CFI_PROGRAM_H
#define UNWIND_CFI_PROGRAM_H

#include <dwarf.h>
#include <stackwell/isa.h>

#include "elf/frame_section.h"

#define MAX_REMEMBERED_ROWS 64
/* Three instructions have an operand in the low bits of their code. */
#define PACKED_OPERAND 0x3f

/* The registers that are followed. */
enum cfi_column {
	COLUMN_RA,
	COLUMN_FP,
	COLUMN_AUX,
	COLUMN_SP,
	NR_COLUMNS
};

enum place_kind {
	PLACE_UNCHANGED, /* also where nothing was said */
	PLACE_UNDEFINED,
	PLACE_AT_CFA, /* in memory at the CFA + @number */
	PLACE_IN_REGISTER, /* @number */
	PLACE_AT_EXPRESSION, /* which is at the offset @number */
	PLACE_COMPUTED, /* it is stored nowhere, or too far away to say */
};

/* Where the caller's value of a register is. */
struct cfi_place {
	u32 kind;
	s32 number;
};

enum cfa_kind {
	CFA_UNDEFINED, /* or too far away to say */
	CFA_REGISTER, /* plus @cfa_offset */
	CFA_EXPRESSION, /* which is at @cfa_offset */
};

/* It has no padding, and all that its rule depends on. Registers from 255 on are NO_REGISTER. */
struct cfi_row {
	u8 cfa_kind;
	u8 cfa_register;
	u8 return_column;
	bool is_signal_frame;
	s32 cfa_offset;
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
	u64 followed; /* a bit for each of those, modulo 64 */
	struct cfi_row initial; /* what @cie says */
	size_t nr_remembered;
	struct cfi_row remembered[MAX_REMEMBERED_ROWS];
};

void cfi_program_init(struct cfi_program *program, const struct isa *isa,
		      struct frame_section *section);
/* Goes to before the first row of one of the section's functions. */
void cfi_program_begin(struct cfi_program *program, const struct fde_range *function);
/* Runs the instruction @code, whose operands are at the cursor. Returns false for nonsense. */
bool cfi_program_execute(struct cfi_program *program, u8 code);

/* Runs those with an @operand of one byte that are most common. Returns whether it was one. */
static inline bool cfi_program_execute_usual(struct cfi_program *program, u8 code, u8 operand)
{
	if (code == DW_CFA_def_cfa_offset && program->row.cfa_kind == CFA_REGISTER) {
		program->row.cfa_offset = operand;
		return true;
	}
	return (code & ~PACKED_OPERAND) == DW_CFA_offset &&
	       !(program->followed >> (code & PACKED_OPERAND) & 1);
}

/* Returns false at the function's end, or before it if an instruction is damaged or unknown. */
static inline bool cfi_program_next_row(struct cfi_program *program)
{
	struct cursor *cursor = &program->cursor;
	u64 start = program->end, end = start;
	const u8 *bytes = cursor->bytes;
	size_t at = cursor->at;

	program->start = start;
	while (end == start) {
		u8 code;

		if (at == cursor->size) {
			end = program->function_end;
			break;
		}
		code = bytes[at++];
		if ((code & ~PACKED_OPERAND) == DW_CFA_advance_loc) {
			end += (code & PACKED_OPERAND) * program->cie.code_alignment;
		} else if (at < cursor->size && bytes[at] < 0x80 &&
			   cfi_program_execute_usual(program, code, bytes[at])) {
			at++;
		} else if (code != DW_CFA_nop) {
			cursor->at = at;
			if (!cfi_program_execute(program, code) || cursor->failed)
				return false;
			at = cursor->at;
			end = program->end;
		}
	}
	cursor->at = at;
	program->end = MIN(end, program->function_end);
	return program->end > start;
}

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
size_t cfi_program_expression(const struct cfi_program *program, u32 offset,
			      struct cfi_operation operations[MAX_OPERATIONS]);

#endif
