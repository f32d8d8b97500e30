// SPDX-License-Identifier: GPL-2.0
#include "unwind/cfi.h"

#include <dwarf.h>
#include <gelf.h>
#include <string.h>

/* What is left to match of a DWARF expression. */
struct expression {
	const Dwarf_Op *op;
	size_t left;
};

static bool take(struct expression *expression, u8 atom)
{
	if (!expression->left || expression->op->atom != atom)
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
	const Dwarf_Op *op = expression->op;
	u64 found, added;

	if (!expression->left)
		return false;
	if (op->atom != DW_OP_bregx && (op->atom < DW_OP_breg0 || op->atom > DW_OP_breg31))
		return false;
	found = op->atom == DW_OP_bregx ? op->number : (u64)op->atom - DW_OP_breg0;
	added = op->atom == DW_OP_bregx ? op->number2 : op->number;
	if (found >= STACKWELL_NR_REGISTERS || !fits_s32(added))
		return false;
	*number = found;
	*offset = added;
	return take(expression, op->atom);
}

static bool take_constant(struct expression *expression, s64 *value)
{
	const Dwarf_Op *op = expression->op;

	if (!expression->left)
		return false;
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		*value = op->atom - DW_OP_lit0;
	else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		*value = op->number;
	else
		return false;
	return take(expression, op->atom);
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
			total += expression->op[-1].number;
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
	if (!take(&rest, DW_OP_deref) || !take_sum(&rest, &addend) || addend != (s16)addend)
		return false;
	rule->addend = addend;
	return true;
}

static bool translate_cfa(const struct isa *isa, Dwarf_Frame *row, struct stackwell_rule *rule)
{
	struct expression expression;
	Dwarf_Op *ops;

	if (dwarf_frame_cfa(row, &ops, &expression.left))
		return false;
	expression.op = ops;
	if (!take_register(&expression, &rule->cfa_register, &rule->cfa_offset))
		return false;
	rule->kind = STACKWELL_RULE_OFFSET;
	return !expression.left || match_plt(isa, expression, rule) ||
	       match_indirect(expression, rule);
}

/* Beside enum stackwell_saved. */
#define SAVED_UNDEFINED STACKWELL_SAVED_COUNT

static u8 translate_register(const struct isa *isa, Dwarf_Frame *row, int number, s32 *where)
{
	struct expression expression;
	Dwarf_Op room[3], *ops;
	bool from_cfa;
	s64 offset;
	u8 base;

	if (dwarf_frame_register(row, number, room, &ops, &expression.left))
		return STACKWELL_SAVED_NOWHERE;
	if (!expression.left)
		return ops ? SAVED_UNDEFINED : STACKWELL_SAVED_UNCHANGED;
	expression.op = ops;
	if (ops->atom == DW_OP_regx && ops->number < STACKWELL_NR_REGISTERS) {
		*where = ops->number;
		return STACKWELL_SAVED_IN_REGISTER;
	}
	/* libdw puts the CFA before every expression, whether that uses it or not. */
	from_cfa = take(&expression, DW_OP_call_frame_cfa);
	if (take_register(&expression, &base, where)) {
		if (base == isa->fp && !expression.left)
			return STACKWELL_SAVED_AT_FP;
	} else if (from_cfa && take_sum(&expression, &offset) && fits_s32(offset)) {
		*where = offset;
		return STACKWELL_SAVED_AT_CFA;
	}
	*where = 0;
	return STACKWELL_SAVED_NOWHERE;
}

static void translate_tracked(const struct isa *isa, Dwarf_Frame *row, u8 number,
			      enum stackwell_tracked which, struct stackwell_rule *rule)
{
	u8 saved = STACKWELL_SAVED_UNCHANGED;

	if (number != NO_REGISTER)
		saved = translate_register(isa, row, number, &rule->where[which]);
	/* libdw says so too of a register that was not mentioned, such as rbx. */
	if (saved == SAVED_UNDEFINED)
		saved = STACKWELL_SAVED_UNCHANGED;
	/* In a realigned frame GCC goes on naming the frame pointer after it has been popped. */
	if (saved == STACKWELL_SAVED_AT_FP && rule->cfa_register != isa->fp) {
		bool returning = rule->cfa_register == isa->sp && rule->cfa_offset == isa->word;

		saved = returning ? STACKWELL_SAVED_UNCHANGED : STACKWELL_SAVED_NOWHERE;
		rule->where[which] = 0;
	}
	rule->saved[which] = saved;
}

/* The CFA of a signal trampoline is the saved stack pointer, which tells where the others are. */
static struct stackwell_rule signal_rule(const struct isa *isa, const struct stackwell_rule *cfa)
{
	s64 offset = cfa->cfa_offset - (s64)(isa->signal_register[isa->sp] - 1) * isa->word;

	if (cfa->kind != STACKWELL_RULE_INDIRECT || cfa->cfa_register != isa->sp || cfa->addend ||
	    !fits_s32(offset))
		return (struct stackwell_rule){ .kind = STACKWELL_RULE_UNSUPPORTED };
	return (struct stackwell_rule){ .kind = STACKWELL_RULE_SIGNAL, .cfa_offset = offset };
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
	return !overflow && (!bias || rule->kind == STACKWELL_RULE_OFFSET);
}

/* The CFA of longjmp() and setcontext() is a buffer of registers, and no stack pointer. */
static bool switches_stacks(const struct isa *isa, Dwarf_Frame *row,
			    const struct stackwell_rule *rule)
{
	s32 where;
	u8 saved;

	if (rule->cfa_register == isa->sp || rule->cfa_register == isa->fp)
		return false;
	if (translate_register(isa, row, isa->fp, &where) == STACKWELL_SAVED_AT_CFA && where > 0)
		return true;
	saved = translate_register(isa, row, isa->sp, &where);
	return saved == STACKWELL_SAVED_AT_CFA || saved == STACKWELL_SAVED_IN_REGISTER;
}

/* Sets *@end to where the next row begins. */
static struct stackwell_rule translate(const struct machine *machine, Dwarf_Frame *row,
				       Dwarf_Addr *end)
{
	const struct stackwell_rule unsupported = { .kind = STACKWELL_RULE_UNSUPPORTED };
	const struct isa *isa = machine->isa;
	struct stackwell_rule rule = { 0 };
	bool is_signal = false;
	int column = dwarf_frame_info(row, NULL, end, &is_signal);
	u8 saved = translate_register(isa, row, column, &rule.where[STACKWELL_TRACKED_RA]);

	if (saved == SAVED_UNDEFINED)
		return (struct stackwell_rule){ .kind = STACKWELL_RULE_OUTERMOST };
	if (!translate_cfa(isa, row, &rule))
		return unsupported;
	if (is_signal)
		return signal_rule(isa, &rule);
	if (saved == STACKWELL_SAVED_NOWHERE || switches_stacks(isa, row, &rule) ||
	    (saved == STACKWELL_SAVED_UNCHANGED && column != isa->link))
		return unsupported;
	rule.saved[STACKWELL_TRACKED_RA] = saved;
	translate_tracked(isa, row, isa->fp, STACKWELL_TRACKED_FP, &rule);
	translate_tracked(isa, row, isa->aux, STACKWELL_TRACKED_AUX, &rule);
	return remove_bias(&rule, bias_of(machine, &rule)) ? rule : unsupported;
}

/* libdw would read and inflate all debug sections, so the others are marked as empty. */
static void hide_other_debug_sections(Elf *elf)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = NULL;
		GElf_Shdr header;

		if (gelf_getshdr(section, &header))
			name = elf_strptr(elf, names, header.sh_name);
		if (name && strstr(name, "debug_") && !strstr(name, "debug_frame")) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}
}

/*
 * Where a section is damaged libdw would try the segment, for which it reads the whole file, and
 * libelf then leaks the sections that it had read.
 */
static void hide_eh_frame_segment(Elf *elf)
{
	GElf_Phdr header;

	for (int i = 0; elf_nextscn(elf, NULL) && gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_GNU_EH_FRAME) {
			header.p_type = PT_NULL;
			gelf_update_phdr(elf, i, &header);
		}
	}
}

static Dwarf_CFI *open_section(struct cfi_source *source, bool debug_frame)
{
	if (debug_frame && !source->tried_debug_frame) {
		source->tried_debug_frame = true;
		hide_other_debug_sections(source->elf);
		source->dwarf = dwarf_begin_elf(source->elf, DWARF_C_READ, NULL);
		source->debug_frame = dwarf_getcfi(source->dwarf);
	} else if (!debug_frame && !source->tried_eh_frame) {
		source->tried_eh_frame = true;
		hide_eh_frame_segment(source->elf);
		source->eh_frame = dwarf_getcfi_elf(source->elf);
	}
	return debug_frame ? source->debug_frame : source->eh_frame;
}

void cfi_source_deinit(struct cfi_source *source)
{
	dwarf_cfi_end(source->eh_frame);
	dwarf_end(source->dwarf);
}

/* Below the stack pointer there are only stale return addresses, of calls that have ended. */
static bool is_impossible(const struct isa *isa, const struct stackwell_rule *rule)
{
	return isa->link == NO_REGISTER && rule->kind == STACKWELL_RULE_OFFSET &&
	       rule->cfa_register == isa->sp &&
	       rule->saved[STACKWELL_TRACKED_RA] == STACKWELL_SAVED_AT_CFA &&
	       (s64)rule->cfa_offset + rule->where[STACKWELL_TRACKED_RA] < 0;
}

bool cfi_paint(struct cfi_source *source, const struct machine *machine,
	       const struct fde_range *function, struct canvas *canvas, u64 *budget)
{
	const struct stackwell_rule at_entry = rule_at_entry(machine->isa);
	Dwarf_CFI *cfi = open_section(source, function->in_debug_frame);
	u64 address = MAX(function->start, canvas->start), end = MIN(function->end, canvas->end);
	bool suspect = false;

	while (address < end && *budget >= function->entry_size) {
		struct stackwell_rule rule;
		Dwarf_Addr next = 0;
		Dwarf_Frame *row;

		*budget -= function->entry_size;
		if (dwarf_cfi_addrframe(cfi, address, &row))
			break;
		rule = translate(machine, row, &next);
		free(row);
		if (next <= address)
			break;
		if (is_impossible(machine->isa, &rule)) {
			rule = (struct stackwell_rule){ .kind = STACKWELL_RULE_UNSUPPORTED };
			suspect = true;
		}
		canvas_paint(canvas, address, MIN(next, end), &rule);
		if (address == function->start && next >= function->end)
			return suspect || !memcmp(&rule, &at_entry, sizeof(rule));
		address = next;
	}
	canvas_paint_kind(canvas, address, end, STACKWELL_RULE_UNSUPPORTED);
	return suspect;
}
