// SPDX-License-Identifier: GPL-2.0
#include "unwind/cfi_program.h"

#include <dwarf.h>
#include <stdint.h>

#define NO_CIE UINT32_MAX

/* arm64's two ways to say that the return address is signed. The step strips it anyway. */
#define NEGATE_RA_STATE_WITH_PC 0x2c
#define NEGATE_RA_STATE 0x2d

static inline u64 read_leb128(struct cursor *cursor, bool is_signed)
{
	/* Nearly all operands are one byte. */
	if (cursor->at < cursor->size && cursor->bytes[cursor->at] < 0x40)
		return cursor->bytes[cursor->at++];
	return cursor_leb128(cursor, is_signed);
}

static s64 read_offset(struct cfi_program *program, bool is_signed)
{
	return read_leb128(&program->cursor, is_signed) * (u64)program->cie.data_alignment;
}

/* Returns the offset at which the expression begins, with its size. */
static s32 skip_expression(struct cursor *cursor)
{
	u64 offset = cursor->at, size = read_leb128(cursor, false);

	cursor->failed |= size > cursor_left(cursor);
	cursor_seek(cursor, cursor->at + size);
	return offset;
}

static struct cfi_place place_with(enum place_kind kind, s64 number)
{
	return number == (s32)number ? (struct cfi_place){ kind, number } :
				       (struct cfi_place){ .kind = PLACE_COMPUTED };
}

/* With no @place, the register gets its initial one. */
static inline void set_place(struct cfi_program *program, u64 number, const struct cfi_place *place)
{
	for (int column = 0; program->followed >> number % 64 & 1 && column < NR_COLUMNS;
	     column++) {
		if (program->registers[column] == number)
			program->row.places[column] =
				place ? *place : program->initial.places[column];
	}
}

/* For the instructions that name a register and then say where it is. */
static __attribute__((noinline)) struct cfi_place read_place(struct cfi_program *program, u8 code)
{
	struct cursor *cursor = &program->cursor;

	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return place_with(PLACE_AT_CFA,
				  read_offset(program, code == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return place_with(PLACE_AT_CFA, -(u64)read_offset(program, false));
	case DW_CFA_register:
		return place_with(PLACE_IN_REGISTER, read_leb128(cursor, false));
	case DW_CFA_expression:
		return place_with(PLACE_AT_EXPRESSION, skip_expression(cursor));
	case DW_CFA_val_expression:
		skip_expression(cursor);
		return place_with(PLACE_COMPUTED, 0);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		read_leb128(cursor, false);
		return place_with(PLACE_COMPUTED, 0);
	case DW_CFA_undefined:
		return place_with(PLACE_UNDEFINED, 0);
	default:
		cursor->failed |= code != DW_CFA_same_value;
		return place_with(PLACE_UNCHANGED, 0);
	}
}

static void advance(struct cfi_program *program, u64 steps)
{
	program->end += steps * program->cie.code_alignment;
}

/* DWARF gives no meaning to changing the register or the offset of an expression. */
static void set_cfa(struct cfi_row *row, u64 number, s64 offset)
{
	if (row->cfa_kind != CFA_REGISTER || offset != (s32)offset)
		row->cfa_kind = CFA_UNDEFINED;
	row->cfa_register = MIN(number, NO_REGISTER);
	row->cfa_offset = offset;
}

bool cfi_program_execute(struct cfi_program *program, u8 code)
{
	struct cursor *cursor = &program->cursor;
	struct cfi_row *row = &program->row;
	struct cfi_place place;
	u64 number;

	switch (code) {
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		advance(program, cursor_integer(cursor, 1U << (code - DW_CFA_advance_loc1)));
		return true;
	case DW_CFA_set_loc:
		program->end = frame_section_read_address(program->section, cursor,
							  program->cie.address_encoding);
		return true;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		row->cfa_kind = CFA_REGISTER;
		number = read_leb128(cursor, false);
		set_cfa(row, number,
			code == DW_CFA_def_cfa ? (s64)read_leb128(cursor, false) :
						 read_offset(program, true));
		return true;
	case DW_CFA_def_cfa_register:
		set_cfa(row, read_leb128(cursor, false), row->cfa_offset);
		return true;
	case DW_CFA_def_cfa_offset:
		set_cfa(row, row->cfa_register, read_leb128(cursor, false));
		return true;
	case DW_CFA_offset ... DW_CFA_offset + PACKED_OPERAND:
		place = place_with(PLACE_AT_CFA, read_offset(program, false));
		set_place(program, code & PACKED_OPERAND, &place);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		set_cfa(row, row->cfa_register, read_offset(program, true));
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_kind = CFA_EXPRESSION;
		row->cfa_offset = skip_expression(cursor);
		return true;
	case DW_CFA_restore ... DW_CFA_restore + PACKED_OPERAND:
		set_place(program, code & PACKED_OPERAND, NULL);
		return true;
	case DW_CFA_restore_extended:
		set_place(program, read_leb128(cursor, false), NULL);
		return true;
	case DW_CFA_remember_state:
		if (program->nr_remembered == MAX_REMEMBERED_ROWS)
			return false;
		program->remembered[program->nr_remembered++] = *row;
		return true;
	case DW_CFA_restore_state:
		if (!program->nr_remembered)
			return false;
		*row = program->remembered[--program->nr_remembered];
		return true;
	case DW_CFA_GNU_args_size:
		read_leb128(cursor, false);
		return true;
	case NEGATE_RA_STATE_WITH_PC:
	case NEGATE_RA_STATE:
		return program->isa->id == STACKWELL_ISA_ARM64;
	default:
		number = read_leb128(cursor, false);
		place = read_place(program, code);
		set_place(program, number, &place);
		return true;
	}
}

static struct cursor instructions_cursor(struct frame_section *section,
					 struct instructions instructions)
{
	struct cursor cursor =
		cursor_part(&section->entries, instructions.offset, instructions.size);

	cursor.failed = cursor.size - cursor.at != instructions.size;
	return cursor;
}

void cfi_program_init(struct cfi_program *program, const struct isa *isa,
		      struct frame_section *section)
{
	program->section = section;
	program->isa = isa;
	program->cie_number = NO_CIE;
	program->registers[COLUMN_FP] = isa->fp;
	program->registers[COLUMN_AUX] = isa->aux;
	program->registers[COLUMN_SP] = isa->sp;
}

/* A CIE's instructions make the row that its functions begin with. */
static void run_cie(struct cfi_program *program, u32 number)
{
	program->cie_number = number;
	program->cie = program->section->cies.items[number];
	program->registers[COLUMN_RA] = program->cie.return_column;
	program->followed = 0;
	for (int column = 0; column < NR_COLUMNS; column++)
		program->followed |= 1ULL << program->registers[column] % 64;
	/* On riscv64 a CIE names only the register, and means an offset of 0. */
	program->row =
		(struct cfi_row){ .cfa_kind = CFA_REGISTER,
				  .cfa_register = NO_REGISTER,
				  .return_column = MIN(program->cie.return_column, NO_REGISTER),
				  .is_signal_frame = program->cie.is_signal_frame };
	program->initial = program->row;
	program->nr_remembered = 0;
	program->end = 0;
	program->function_end = UINT64_MAX;
	program->cursor = instructions_cursor(program->section, program->cie.instructions);
	program->cie.is_sound = !program->cursor.failed && cfi_program_next_row(program) &&
				program->cursor.at == program->cursor.size;
	program->initial = program->row;
}

void cfi_program_begin(struct cfi_program *program, const struct fde_range *function)
{
	if (function->cie != program->cie_number)
		run_cie(program, function->cie);
	program->row = program->initial;
	program->nr_remembered = 0;
	program->end = function->start;
	program->function_end = function->end;
	program->cursor = instructions_cursor(program->section, function->instructions);
	if (program->cursor.failed || !program->cie.is_sound)
		program->end = function->end;
}

static bool read_operands(struct cursor *cursor, struct cfi_operation *operation)
{
	u8 code = operation->code;
	size_t size;

	switch (code) {
	case DW_OP_const1u ... DW_OP_const8s:
		/* Their codes go by size, and each unsigned one is followed by the signed. */
		size = 1U << (code - DW_OP_const1u) / 2;
		operation->first = cursor_integer(cursor, size);
		if ((code - DW_OP_const1u) % 2)
			operation->first = sign_extend(operation->first, 8 * size);
		return true;
	case DW_OP_constu:
	case DW_OP_plus_uconst:
		operation->first = cursor_leb128(cursor, false);
		return true;
	case DW_OP_consts:
	case DW_OP_breg0 ... DW_OP_breg31:
		operation->first = cursor_leb128(cursor, true);
		return true;
	case DW_OP_bregx:
		operation->first = cursor_leb128(cursor, false);
		operation->second = cursor_leb128(cursor, true);
		return true;
	case DW_OP_lit0 ... DW_OP_lit31:
	case DW_OP_deref:
	case DW_OP_and:
	case DW_OP_ge:
	case DW_OP_minus:
	case DW_OP_mul:
	case DW_OP_plus:
	case DW_OP_shl:
		return true;
	default:
		return false;
	}
}

size_t cfi_program_expression(const struct cfi_program *program, u32 offset,
			      struct cfi_operation operations[MAX_OPERATIONS])
{
	/* It may be in the CIE, which can lie after the function. */
	struct cursor cursor = cursor_part(&program->section->entries, offset, UINT64_MAX);
	size_t count, size = cursor_leb128(&cursor, false);

	cursor = cursor_part(&cursor, cursor.at, size);
	for (count = 0; cursor.at < cursor.size; count++) {
		if (count == MAX_OPERATIONS)
			return 0;
		operations[count] = (struct cfi_operation){ .code = cursor_integer(&cursor, 1) };
		if (!read_operands(&cursor, &operations[count]) || cursor.failed)
			return 0;
	}
	return count;
}
