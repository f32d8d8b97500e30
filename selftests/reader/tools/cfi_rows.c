// SPDX-License-Identifier: GPL-2.0
/*
 * cfi_rows FILE...: counts the rows of call frame information, those that libdw reads otherwise,
 * and those that it refuses to read.
 */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "elf/fde_ranges.h"
#include "unwind/cfi_program.h"
#include "unwind/machine.h"

#define MAX_SHOWN 20

static u64 nr_rows, nr_different, nr_refused;

/* One that we decline to decode yields no rule, so it cannot yield a wrong one. */
static bool same_expression(const struct cfi_program *program, u32 expression, const Dwarf_Op *ops,
			    size_t nr_ops)
{
	struct cfi_operation ours[MAX_OPERATIONS];
	size_t count = cfi_program_expression(program, expression, ours);

	if (count && count != nr_ops)
		return false;
	for (size_t i = 0; i < count; i++) {
		if (ours[i].code != ops[i].atom || ours[i].first != ops[i].number ||
		    ours[i].second != ops[i].number2)
			return false;
	}
	return true;
}

static bool same_cfa(const struct cfi_program *program, Dwarf_Frame *frame)
{
	const struct cfi_row *row = &program->row;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return row->cfa_kind == CFA_UNDEFINED;
	if (row->cfa_kind == CFA_EXPRESSION)
		return same_expression(program, row->cfa_offset, ops, count);
	return row->cfa_kind == CFA_REGISTER && count == 1 && ops->atom == DW_OP_bregx &&
	       ops->number == row->cfa_register && (s64)ops->number2 == row->cfa_offset;
}

/* libdw begins each address with the CFA, and fills in the ABI's rule where none is given. */
static bool same_place(const struct cfi_program *program, enum cfi_column column,
		       Dwarf_Frame *frame)
{
	const struct cfi_place *place = &program->row.places[column];
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)program->registers[column], room, &ops, &count))
		return false;
	if (!count)
		return place->kind == PLACE_UNCHANGED || (place->kind == PLACE_UNDEFINED && ops);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return place->kind == PLACE_COMPUTED ||
		       (place->kind == PLACE_UNCHANGED && column == COLUMN_SP);
	if (ops->atom == DW_OP_regx)
		return place->kind == PLACE_IN_REGISTER && (s64)ops->number == place->number;
	if (place->kind == PLACE_AT_EXPRESSION)
		return same_expression(program, place->number, ops + 1, count - 1);
	return place->kind == PLACE_AT_CFA && (count == 1 || ops[1].atom == DW_OP_plus_uconst) &&
	       place->number == (count == 1 ? 0 : (s64)ops[1].number);
}

/* Returns what differs, or NULL. */
static const char *compare_row(const struct cfi_program *program, Dwarf_Frame *frame)
{
	Dwarf_Addr end;
	bool is_signal;

	if ((u64)dwarf_frame_info(frame, NULL, &end, &is_signal) != program->cie.return_column ||
	    is_signal != program->cie.is_signal_frame)
		return "the CIE";
	if (MIN(end, program->function_end) != program->end)
		return "the row's end";
	if (!same_cfa(program, frame))
		return "the CFA";
	for (int column = 0; column < NR_COLUMNS; column++) {
		if (program->registers[column] != NO_REGISTER &&
		    !same_place(program, column, frame))
			return "a register";
	}
	return NULL;
}

static void note_difference(const char *path, u64 address, const char *what)
{
	if (what && nr_different++ < MAX_SHOWN)
		printf("%s, at %#llx: %s\n", path, address, what);
}

static void compare_function(const char *path, struct cfi_program *program, Dwarf_CFI *cfi)
{
	u64 address = program->end;
	Dwarf_Frame *frame;

	for (; cfi_program_next_row(program); address = program->end) {
		nr_rows++;
		if (dwarf_cfi_addrframe(cfi, address, &frame)) {
			nr_refused++;
			continue;
		}
		note_difference(path, address, compare_row(program, frame));
		free(frame);
	}
	if (address < program->function_end && !dwarf_cfi_addrframe(cfi, address, &frame)) {
		note_difference(path, address, "only libdw has a row");
		free(frame);
	}
}

/* Code that we find no entry for must have none for libdw either. */
static void compare_gap(const char *path, u64 address, Dwarf_CFI *cfi)
{
	Dwarf_Frame *frame;

	if (dwarf_cfi_addrframe(cfi, address, &frame))
		return;
	note_difference(path, address, "only libdw has an entry");
	free(frame);
}

static void compare_section(const char *path, Elf *elf, int fd, enum frame_section_kind kind)
{
	struct fde_ranges functions = { 0 };
	struct frame_section section;
	struct cfi_program program;
	Dwarf *dwarf = NULL;
	Dwarf_CFI *cfi;

	frame_section_init(&section, kind, elf, cursor_over(NULL, 0));
	if (kind == DEBUG_FRAME && section.entries.size)
		dwarf = dwarf_begin(fd, DWARF_C_READ);
	cfi = kind == EH_FRAME ? dwarf_getcfi_elf(elf) : dwarf_getcfi(dwarf);
	cfi_program_init(&program, machine_of_file(elf)->isa, &section);
	fde_ranges_cover(&functions, &section, 0, 1ULL << 63);
	for (size_t i = 0; i < functions.list.count; i++) {
		const struct fde_range *function = &functions.list.items[i];

		cfi_program_begin(&program, function);
		compare_function(path, &program, cfi);
		if (i + 1 == functions.list.count || function[1].start > function->end)
			compare_gap(path, function->end, cfi);
	}
	if (kind == EH_FRAME)
		dwarf_cfi_end(cfi);
	dwarf_end(dwarf);
	vector_free(&functions.list);
	frame_section_deinit(&section);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		int fd = open(argv[i], O_RDONLY);
		Elf *elf = fd < 0 ? NULL : elf_file_begin(fd);

		if (!elf)
			errx(2, "cannot read %s", argv[i]);
		for (int kind = 0; machine_of_file(elf) && kind < NR_FRAME_SECTION_KINDS; kind++)
			compare_section(argv[i], elf, fd, kind);
		elf_end(elf);
		close(fd);
	}
	printf("rows=%llu different=%llu refused=%llu\n", nr_rows, nr_different, nr_refused);
	return 0;
}
