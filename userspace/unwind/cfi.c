// SPDX-License-Identifier: GPL-2.0
#include "unwind/cfi.h"

#include <dwarf.h>
#include <string.h>

#include "unwind/x86_code.h"

#define MIN_SUSPECT_BASE 64
#define MIN_SUSPECT_EXTENT (8 << 10)

/* What is left to match of a DWARF expression. */
struct expression {
	const struct cfi_operation *op;
	size_t left;
};

static bool take(struct expression *expression, u8 code)
{
	if (!expression->left || expression->op->code != code)
		return false;
	expression->op++;
	expression->left--;
	return true;
}

static bool fits_s32(s64 value)
{
	return value == (s32)value;
}

/* A register plus an offset. */
static bool take_register(struct expression *expression, u8 *number, s32 *offset)
{
	const struct cfi_operation *op = expression->op;
	u64 found, added;

	if (!expression->left)
		return false;
	if (op->code != DW_OP_bregx && (op->code < DW_OP_breg0 || op->code > DW_OP_breg31))
		return false;
	found = op->code == DW_OP_bregx ? op->first : (u64)op->code - DW_OP_breg0;
	added = op->code == DW_OP_bregx ? op->second : op->first;
	if (found >= STACKWELL_NR_REGISTERS || !fits_s32(added))
		return false;
	*number = found;
	*offset = added;
	return take(expression, op->code);
}

static bool take_constant(struct expression *expression, s64 *value)
{
	const struct cfi_operation *op = expression->op;

	if (!expression->left)
		return false;
	if (op->code >= DW_OP_lit0 && op->code <= DW_OP_lit31)
		*value = op->code - DW_OP_lit0;
	else if (op->code >= DW_OP_const1u && op->code <= DW_OP_consts)
		*value = op->first;
	else
		return false;
	return take(expression, op->code);
}

static bool take_this_constant(struct expression *expression, s64 wanted)
{
	s64 value;

	return take_constant(expression, &value) && value == wanted;
}

/* Adds up the constants that the expression ends with. Returns false if anything else is left. */
static bool take_sum(struct expression *expression, s64 *sum)
{
	u64 total = 0;
	s64 value;

	while (expression->left) {
		if (take(expression, DW_OP_plus_uconst))
			total += expression->op[-1].first;
		else if (!take_constant(expression, &value))
			return false;
		else if (take(expression, DW_OP_plus))
			total += value;
		else if (take(expression, DW_OP_minus))
			total -= value;
		else
			return false;
	}
	*sum = total;
	return true;
}

/* Linkers describe all stubs at once: one word more where (pc & 15) >= a threshold. */
static bool match_plt(const struct isa *isa, struct expression rest, struct stackwell_rule *rule)
{
	u8 number, pc = isa->word == 8 ? 16 : 8;
	s64 threshold;
	s32 offset;

	if (!take_register(&rest, &number, &offset) || number != pc || offset ||
	    !take_this_constant(&rest, 15) || !take(&rest, DW_OP_and) ||
	    !take_constant(&rest, &threshold) || (u64)threshold > 16 || !take(&rest, DW_OP_ge) ||
	    !take_this_constant(&rest, __builtin_ctz(isa->word)) || !take(&rest, DW_OP_shl) ||
	    !take(&rest, DW_OP_plus) || rest.left)
		return false;
	rule->kind = STACKWELL_RULE_PLT;
	rule->addend = threshold;
	return true;
}

/* A fiber of OCaml points to its parent, which begins with its stack pointer. */
static bool take_second_load(struct expression *expression)
{
	struct expression rest = *expression;

	if ((take(&rest, DW_OP_plus_uconst) && rest.op[-1].first) || !take(&rest, DW_OP_deref))
		return false;
	*expression = rest;
	return true;
}

/* The stack pointer was stored in the frame, perhaps behind an array of words. */
static bool match_indirect(struct expression rest, struct stackwell_rule *rule)
{
	s32 offset;
	s64 addend;

	rule->kind = STACKWELL_RULE_INDIRECT;
	if (take_register(&rest, &rule->other_register, &offset)) {
		if (offset || !take_this_constant(&rest, 8) || !take(&rest, DW_OP_mul) ||
		    !take(&rest, DW_OP_plus))
			return false;
		rule->kind = STACKWELL_RULE_INDEXED;
	}
	if (!take(&rest, DW_OP_deref))
		return false;
	if (rule->kind == STACKWELL_RULE_INDIRECT && take_second_load(&rest)) {
		rule->kind = STACKWELL_RULE_OTHER_STACK;
		rule->other_register = 2;
	}
	if (!take_sum(&rest, &addend) || addend != (s16)addend)
		return false;
	rule->addend = addend;
	return true;
}

static bool translate_cfa_expression(const struct cfi_program *program, struct stackwell_rule *rule)
{
	struct cfi_operation operations[MAX_OPERATIONS];
	struct expression expression = {
		operations, cfi_program_expression(program, program->row.cfa_offset, operations)
	};

	return take_register(&expression, &rule->cfa_register, &rule->cfa_offset) &&
	       (!expression.left || match_plt(program->isa, expression, rule) ||
		match_indirect(expression, rule));
}

static bool translate_cfa(const struct cfi_program *program, struct stackwell_rule *rule)
{
	const struct cfi_row *row = &program->row;

	rule->kind = STACKWELL_RULE_OFFSET;
	if (row->cfa_kind == CFA_EXPRESSION)
		return translate_cfa_expression(program, rule);
	rule->cfa_register = row->cfa_register;
	rule->cfa_offset = row->cfa_offset;
	return row->cfa_kind == CFA_REGISTER && row->cfa_register < STACKWELL_NR_REGISTERS;
}

/* Such an expression begins with the CFA on its stack, whether it uses that or not. */
static u8 translate_place_expression(const struct cfi_program *program,
				     const struct cfi_place *place, s32 *where)
{
	struct cfi_operation operations[MAX_OPERATIONS];
	struct expression expression = { operations, cfi_program_expression(program, place->number,
									    operations) };
	s64 offset;
	u8 base;

	if (take_register(&expression, &base, where)) {
		if (base == program->isa->fp && !expression.left)
			return STACKWELL_SAVED_AT_FP;
	} else if (expression.left && take_sum(&expression, &offset) && fits_s32(offset)) {
		*where = offset;
		return STACKWELL_SAVED_AT_CFA;
	}
	*where = 0;
	return STACKWELL_SAVED_NOWHERE;
}

static inline u8 translate_place(const struct cfi_program *program, enum cfi_column column,
				 s32 *where)
{
	const struct cfi_place *place = &program->row.places[column];

	if (place->kind == PLACE_UNCHANGED || place->kind == PLACE_UNDEFINED)
		return STACKWELL_SAVED_UNCHANGED;
	if (place->kind == PLACE_AT_CFA) {
		*where = place->number;
		return STACKWELL_SAVED_AT_CFA;
	}
	if (place->kind == PLACE_IN_REGISTER && (u32)place->number < STACKWELL_NR_REGISTERS) {
		*where = place->number;
		return STACKWELL_SAVED_IN_REGISTER;
	}
	if (place->kind == PLACE_AT_EXPRESSION)
		return translate_place_expression(program, place, where);
	return STACKWELL_SAVED_NOWHERE;
}

static inline void translate_tracked(const struct cfi_program *program, enum cfi_column column,
				     enum stackwell_tracked which, struct stackwell_rule *rule)
{
	const struct isa *isa = program->isa;
	u8 saved = translate_place(program, column, &rule->where[which]);

	/* In a realigned frame GCC goes on naming the frame pointer after it has been popped. */
	if (saved == STACKWELL_SAVED_AT_FP && rule->cfa_register != isa->fp) {
		bool returning = rule->cfa_register == isa->sp && rule->cfa_offset == isa->word;

		saved = returning ? STACKWELL_SAVED_UNCHANGED : STACKWELL_SAVED_NOWHERE;
		rule->where[which] = 0;
	}
	rule->saved[which] = saved;
}

static bool translate_return(const struct cfi_program *program, struct stackwell_rule *rule)
{
	s32 *where = &rule->where[STACKWELL_TRACKED_RA];
	u8 saved = translate_place(program, COLUMN_RA, where);
	u8 column = program->row.return_column;

	/* Hand-written code may keep it in a register other than the link register. */
	if (saved == STACKWELL_SAVED_UNCHANGED && column != program->isa->link) {
		if (program->isa->link == NO_REGISTER || column >= STACKWELL_NR_REGISTERS)
			return false;
		saved = STACKWELL_SAVED_IN_REGISTER;
		*where = column;
	}
	rule->saved[STACKWELL_TRACKED_RA] = saved;
	return saved != STACKWELL_SAVED_NOWHERE;
}

/* The CFA of a signal trampoline is the saved stack pointer, which tells where the others are. */
static bool make_signal_rule(const struct isa *isa, struct stackwell_rule *rule)
{
	s64 offset = rule->cfa_offset - (s64)(isa->signal_register[isa->sp] - 1) * isa->word;

	if (rule->kind != STACKWELL_RULE_INDIRECT || rule->cfa_register != isa->sp ||
	    rule->addend || !fits_s32(offset))
		return false;
	*rule = (struct stackwell_rule)SIGNAL_RULE(offset);
	return true;
}

static int bias_of(const struct machine *machine, const struct stackwell_rule *rule)
{
	/* On arm64, glibc's lazy binding leaves out the two words that the PLT has pushed. */
	if (machine == &machine_arm64 && rule->cfa_register == machine->isa->sp &&
	    rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_AT_CFA &&
	    rule->where[STACKWELL_TRACKED_RA] == 8)
		return -16;
	return machine->cfa_bias;
}

/* Makes the rule's CFA the caller's stack pointer. */
static bool remove_bias(struct stackwell_rule *rule, int bias)
{
	bool overflow = __builtin_sub_overflow(rule->cfa_offset, bias, &rule->cfa_offset);

	for (int i = 0; i < STACKWELL_TRACKED_COUNT; i++) {
		if (rule->saved[i] == STACKWELL_SAVED_AT_CFA)
			overflow |= __builtin_add_overflow(rule->where[i], bias, &rule->where[i]);
	}
	return !overflow && rule->kind == STACKWELL_RULE_OFFSET;
}

/* The CFA of longjmp() and setcontext() is a buffer of registers, and no stack pointer. */
static bool switches_stacks(const struct cfi_program *program, const struct stackwell_rule *rule)
{
	s32 where;
	u8 saved;

	if (rule->cfa_register == program->isa->sp || rule->cfa_register == program->isa->fp)
		return false;
	if (translate_place(program, COLUMN_FP, &where) == STACKWELL_SAVED_AT_CFA && where > 0)
		return true;
	saved = translate_place(program, COLUMN_SP, &where);
	return saved == STACKWELL_SAVED_AT_CFA || saved == STACKWELL_SAVED_IN_REGISTER;
}

/* OCaml calls that a signal frame, so that debuggers let its caller be anywhere. */
static bool only_switches_stacks(const struct cfi_program *program)
{
	const struct cfi_place *places = program->row.places;

	return places[COLUMN_SP].kind == PLACE_UNCHANGED &&
	       places[COLUMN_RA].kind == PLACE_AT_CFA &&
	       places[COLUMN_RA].number == -program->isa->word;
}

/* Returns false if no rule can say what the row does. @rule is all zeros. */
static bool translate(const struct machine *machine, const struct cfi_program *program,
		      struct stackwell_rule *rule)
{
	const struct isa *isa = machine->isa;
	int bias;

	if (program->row.places[COLUMN_RA].kind == PLACE_UNDEFINED) {
		rule->kind = STACKWELL_RULE_OUTERMOST;
		return true;
	}
	if (!translate_cfa(program, rule))
		return false;
	if (program->row.is_signal_frame && !only_switches_stacks(program))
		return make_signal_rule(isa, rule);
	if (!translate_return(program, rule) || switches_stacks(program, rule))
		return false;
	translate_tracked(program, COLUMN_FP, STACKWELL_TRACKED_FP, rule);
	if (isa->aux != NO_REGISTER)
		translate_tracked(program, COLUMN_AUX, STACKWELL_TRACKED_AUX, rule);
	if (program->row.is_signal_frame &&
	    (rule->kind != STACKWELL_RULE_OFFSET || rule->cfa_register != isa->sp))
		rule_allow_other_stack(rule);
	/* OCaml, which saves no registers, keeps its stack pointer there while C has its own. */
	if (rule->cfa_register == isa->aux &&
	    rule->saved[STACKWELL_TRACKED_AUX] == STACKWELL_SAVED_UNCHANGED) {
		rule->saved[STACKWELL_TRACKED_AUX] = STACKWELL_SAVED_NOWHERE;
		rule_allow_other_stack(rule);
	}
	bias = bias_of(machine, rule);
	return !bias || remove_bias(rule, bias);
}

/* Below the stack pointer there are only stale return addresses, of calls that have ended. */
static bool is_impossible(const struct isa *isa, const struct stackwell_rule *rule)
{
	return isa->link == NO_REGISTER && rule->kind == STACKWELL_RULE_OFFSET &&
	       rule->cfa_register == isa->sp &&
	       rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_AT_CFA &&
	       (s64)rule->cfa_offset + rule->where[STACKWELL_TRACKED_RA] < 0;
}

static __attribute__((noinline)) struct known_row
learn_row(const struct cfi_program *program, const struct machine *machine, struct canvas *canvas)
{
	const struct stackwell_rule at_entry = rule_at_entry(machine->isa);
	struct known_row known = { .row = program->row };
	struct stackwell_rule rule = { 0 };
	bool is_supported = translate(machine, program, &rule);

	if (!is_supported)
		known.suspicions = switches_stacks(program, &rule) ? SUSPECT_SWITCH : 0;
	else if (is_impossible(machine->isa, &rule))
		known.suspicions = SUSPECT_ROWS;
	else if (rule.kind == STACKWELL_RULE_OFFSET && !isa_tracks(machine->isa, rule.cfa_register))
		known.suspicions = SUSPECT_BASE;
	if (!is_supported || known.suspicions == SUSPECT_ROWS)
		rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_UNSUPPORTED };
	known.is_as_at_entry = !memcmp(&rule, &at_entry, sizeof(rule));
	known.is_frameless = rule.cfa_register == at_entry.cfa_register &&
			     rule.cfa_offset == at_entry.cfa_offset;
	known.rule = canvas_number_rule(canvas, &rule);
	return known;
}

static struct known_row *place_of_row(struct cfi_painter *painter, const struct cfi_row *row)
{
	u32 mix = row->cfa_offset + ((u32)row->places[COLUMN_FP].number << 10) +
		  ((u32)row->places[COLUMN_AUX].number << 17) + row->cfa_register;

	return &painter->known[mix * 0x9e3779b1U >> (32 - KNOWN_ROW_BITS)];
}

void cfi_painter_init(struct cfi_painter *painter, const struct isa *isa,
		      struct frame_section *section)
{
	cfi_program_init(&painter->program, isa, section);
	for (size_t i = 0; i < ARRAY_SIZE(painter->known); i++)
		painter->known[i].row.cfa_kind = NO_ROW;
}

/*
 * A coroutine's first function, such as Ruby's, may be given a null return address, since it has no
 * epilogue and ends in a call. @start and @end are those of its last row.
 */
static void allow_root(const struct machine *machine, struct canvas *canvas, u64 start, u64 end)
{
	const u64 call_length = 5;
	struct stackwell_rule rule;

	if (machine->isa->link != NO_REGISTER ||
	    (u8)code_bytes_at(&canvas->region, end - call_length) != X86_DIRECT_CALL)
		return;
	rule = canvas_rule_at(canvas, start);
	rule.addend = 1;
	if (rule.kind == STACKWELL_RULE_OFFSET)
		canvas_paint(canvas, start, end, &rule);
}

unsigned int cfi_paint(struct cfi_painter *painter, const struct machine *machine,
		       const struct fde_range *function, u64 start, u64 end, struct canvas *canvas,
		       u64 *budget)
{
	struct cfi_program *program = &painter->program;
	u64 cost = (u64)program->section->cies.items[function->cie].instructions.size +
		   function->instructions.size;
	u64 address = MAX(start, canvas->start), last = MIN(end, canvas->end);
	struct known_row *known = NULL;
	unsigned int suspicions = 0, frameless_rows = 0;

	if (cost > *budget) {
		canvas_paint_kind(canvas, address, last, STACKWELL_RULE_UNSUPPORTED);
		return 0;
	}
	*budget -= cost;
	cfi_program_begin(program, function);
	if (address < last)
		canvas_stroke(canvas, address, last, NO_RULE);
	while (address < last && cfi_program_next_row(program)) {
		u64 row_end = MIN(program->end, last);

		if (row_end <= address)
			continue;
		known = place_of_row(painter, &program->row);
		if (memcmp(&known->row, &program->row, sizeof(known->row)) != 0)
			*known = learn_row(program, machine, canvas);
		if (known->suspicions &&
		    (known->suspicions != SUSPECT_BASE || row_end - address >= MIN_SUSPECT_BASE))
			suspicions |= known->suspicions;
		canvas_set_edge(canvas, canvas_offset_of(canvas, address), known->rule);
		frameless_rows += known->is_frameless;
		address = row_end;
	}
	if (known && address == end && !known->is_frameless &&
	    frameless_rows == (start >= canvas->start))
		allow_root(machine, canvas, MAX(program->start, canvas->start), end);
	if (known && program->start <= start && program->end >= end) {
		if (known->is_as_at_entry)
			suspicions |= start >= canvas->start ? SUSPECT_ROWS : 0;
		else if (end - start >= MIN_SUSPECT_EXTENT)
			suspicions |= SUSPECT_EXTENT;
	}
	canvas_paint_kind(canvas, address, last, STACKWELL_RULE_UNSUPPORTED);
	return suspicions;
}
