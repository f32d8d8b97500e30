// SPDX-License-Identifier: GPL-2.0
#include "unwind/cfi_program.h"

#include <dwarf.h>
#include <stdint.h>

#define NO_CIE UINT32_MAX

/* Three instructions have an operand in the low bits of their code. */
#define PACKED_OPERAND 0x3f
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

static struct instructions skip_expression(struct cursor *cursor)
{
	u64 size = read_leb128(cursor, false), offset = cursor->at;

	cursor->failed |= size > cursor->size - offset;
	cursor_seek(cursor, offset + size);
	return (struct instructions){ offset, size };
}

static void set_place(struct cfi_program *program, u64 number, struct cfi_place place)
{
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (program->registers[column] == number)
			program->row.places[column] = place;
	}
}

static void restore_place(struct cfi_program *program, u64 number)
{
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (program->registers[column] == number)
			program->row.places[column] = program->initial.places[column];
	}
}

/* For the instructions that name a register and then say where it is. */
static struct cfi_place read_place(struct cfi_program *program, u8 code)
{
	struct cursor *cursor = &program->cursor;

	switch (code) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return (struct cfi_place){
			PLACE_AT_CFA, { read_offset(program, code == DW_CFA_offset_extended_sf) }
		};
	case DW_CFA_GNU_negative_offset_extended:
		return (struct cfi_place){ PLACE_AT_CFA, { -(u64)read_offset(program, false) } };
	case DW_CFA_register:
		return (struct cfi_place){ PLACE_IN_REGISTER, { read_leb128(cursor, false) } };
	case DW_CFA_expression:
		return (struct cfi_place){ PLACE_AT_EXPRESSION,
					   .expression = skip_expression(cursor) };
	case DW_CFA_val_expression:
		skip_expression(cursor);
		return (struct cfi_place){ .kind = PLACE_COMPUTED };
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		read_leb128(cursor, false);
		return (struct cfi_place){ .kind = PLACE_COMPUTED };
	case DW_CFA_undefined:
		return (struct cfi_place){ .kind = PLACE_UNDEFINED };
	case DW_CFA_same_value:
		return (struct cfi_place){ .kind = PLACE_UNCHANGED };
	default:
		cursor->failed = true;
		return (struct cfi_place){ 0 };
	}
}

static void advance(struct cfi_program *program, u64 steps)
{
	program->end += steps * program->cie.code_alignment;
}

/* DWARF gives no meaning to changing the register or the offset of an expression. */
static void require_register_cfa(struct cfi_row *row)
{
	if (row->cfa_kind != CFA_REGISTER)
		row->cfa_kind = CFA_UNDEFINED;
}

/* Returns false if the instruction makes no sense here. */
static bool execute(struct cfi_program *program, u8 code)
{
	struct cursor *cursor = &program->cursor;
	struct cfi_row *row = &program->row;
	u64 number;

	switch (code) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + PACKED_OPERAND:
		advance(program, code & PACKED_OPERAND);
		return true;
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
		row->cfa_register = read_leb128(cursor, false);
		row->cfa_offset = code == DW_CFA_def_cfa ? (s64)read_leb128(cursor, false) :
							   read_offset(program, true);
		return true;
	case DW_CFA_def_cfa_register:
		row->cfa_register = read_leb128(cursor, false);
		require_register_cfa(row);
		return true;
	case DW_CFA_def_cfa_offset:
		row->cfa_offset = read_leb128(cursor, false);
		require_register_cfa(row);
		return true;
	case DW_CFA_def_cfa_offset_sf:
		row->cfa_offset = read_offset(program, true);
		require_register_cfa(row);
		return true;
	case DW_CFA_def_cfa_expression:
		row->cfa_kind = CFA_EXPRESSION;
		row->cfa_expression = skip_expression(cursor);
		return true;
	case DW_CFA_offset ... DW_CFA_offset + PACKED_OPERAND:
		set_place(program, code & PACKED_OPERAND,
			  (struct cfi_place){ PLACE_AT_CFA, { read_offset(program, false) } });
		return true;
	case DW_CFA_restore ... DW_CFA_restore + PACKED_OPERAND:
		restore_place(program, code & PACKED_OPERAND);
		return true;
	case DW_CFA_restore_extended:
		restore_place(program, read_leb128(cursor, false));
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
	case DW_CFA_nop:
		return true;
	default:
		number = read_leb128(cursor, false);
		set_place(program, number, read_place(program, code));
		return true;
	}
}

bool cfi_program_next_row(struct cfi_program *program)
{
	struct cursor *cursor = &program->cursor;

	program->start = program->end;
	if (program->start >= program->function_end)
		return false;
	while (program->end == program->start && !cursor->failed) {
		if (cursor->at == cursor->size)
			program->end = program->function_end;
		else if (!execute(program, cursor->bytes[cursor->at++]))
			cursor->failed = true;
	}
	program->end = MIN(program->end, program->function_end);
	return !cursor->failed && program->end > program->start;
}

static struct cursor instructions_cursor(struct frame_section *section,
					 struct instructions instructions)
{
	struct cursor cursor =
		section_bytes_at(&section->entries, instructions.offset, instructions.size);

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
	/* On riscv64 a CIE names only the register, and means an offset of 0. */
	program->row = (struct cfi_row){ .cfa_kind = CFA_REGISTER, .cfa_register = NO_REGISTER };
	program->initial = program->row;
	program->nr_remembered = 0;
	program->end = 0;
	program->function_end = UINT64_MAX;
	program->cursor = instructions_cursor(program->section, program->cie.instructions);
	program->cie.is_sound =
		cfi_program_next_row(program) && program->cursor.at == program->cursor.size;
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
	program->cursor.failed |= !program->cie.is_sound;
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

size_t cfi_program_expression(const struct cfi_program *program, struct instructions expression,
			      struct cfi_operation operations[MAX_OPERATIONS])
{
	struct cursor cursor = program->cursor;
	size_t count;

	cursor.at = expression.offset;
	cursor.size = cursor.at + expression.size;
	for (count = 0; cursor.at < cursor.size; count++) {
		if (count == MAX_OPERATIONS)
			return 0;
		operations[count] = (struct cfi_operation){ .code = cursor_integer(&cursor, 1) };
		if (!read_operands(&cursor, &operations[count]) || cursor.failed)
			return 0;
	}
	return count;
}
