// SPDX-License-Identifier: GPL-2.0
#include "events/probe_arguments.h"

#include <ctype.h>
#include <stdio.h>

#include "base/text.h"
#include "unwind/machine.h"

_Static_assert(MAX_PROBE_ARGUMENTS <= MACHINE_ARGUMENTS, "each argument needs a place");

bool is_go_program(Elf *elf)
{
	GElf_Shdr header;

	return elf_file_section(elf, ".go.buildinfo", &header);
}

char *function_argument(Elf *elf, unsigned int index)
{
	static const char *const of_go[] = { "%ax", "%bx", "%cx", "%di", "%si", "%r8" };
	const struct machine *machine = machine_of_file(elf);

	if (machine == &machine_x86_64 && is_go_program(elf))
		return xstrdup(of_go[index]);
	return machine && machine->arguments[index] ? xstrdup(machine->arguments[index]) : NULL;
}

/* The kernel knows rax, eax, ax and al as ax, and r8d as r8. */
static char *x86_register(const char *name)
{
	static const char *const known[] = { "ax", "bx", "cx", "dx", "si", "di", "bp", "sp" };
	const char *stem = name + (*name == 'r' || *name == 'e');

	if (*name == 'r' && isdigit(*stem))
		return xasprintf("%%r%ld", strtol(stem, NULL, 10));
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (starts_with(stem, known[i]) ||
		    (known[i][1] == 'x' && *stem == *known[i] && stem[1] == 'l'))
			return xasprintf("%%%s", known[i]);
	}
	return NULL;
}

static char *kernel_register(unsigned int machine, const char *name)
{
	name += *name == '%';
	if (machine == EM_X86_64 || machine == EM_386)
		return x86_register(name);
	if (machine == EM_PPC64)
		return xasprintf("%%gpr%s", name + (*name == 'r'));
	if (machine == EM_AARCH64 && *name == 'w')
		return xasprintf("%%x%s", name + 1);
	return xasprintf("%%%s", name);
}

/* Whether all of @text is as @format says, whose last conversion is a %n. */
#define IS_LIKE(text, format, ...)                               \
	({                                                       \
		int length = -1;                                 \
		sscanf(text, format "%n", __VA_ARGS__, &length); \
		length >= 0 && !(text)[length];                  \
	})
#define NUMBER "%20[-0-9]"
#define REGISTER "%7[%a-z0-9]"

/* An operand is a constant, a register, or memory at a constant distance from one. */
static char *translate(unsigned int machine, const char *operand)
{
	bool marks_constants = machine == EM_X86_64 || machine == EM_386 || machine == EM_PPC64;
	char number[21] = "0", name[8];
	AUTO_FREE char *base = NULL;

	if (IS_LIKE(operand, "%*1[$i]" NUMBER, number) ||
	    (!marks_constants && IS_LIKE(operand, NUMBER, number)))
		return xasprintf("\\%s", number);
	if (IS_LIKE(operand, REGISTER, name))
		return kernel_register(machine, name);
	if (!IS_LIKE(operand, NUMBER "(" REGISTER ")", number, name) &&
	    !IS_LIKE(operand, "[" REGISTER ", " NUMBER "]", name, number) &&
	    !IS_LIKE(operand, "(" REGISTER ")", name) && !IS_LIKE(operand, "[" REGISTER "]", name))
		return NULL;
	base = kernel_register(machine, name);
	return base ? xasprintf("%s%s(%s)", *number == '-' ? "" : "+", number, base) : NULL;
}

/* Each is SIZE@OPERAND, with a space before the next. An operand may hold spaces, but no @. */
char *usdt_argument(Elf *elf, const char *operands, unsigned int index, int *size)
{
	AUTO_FREE char *copy = xstrdup(operands);
	char *start = copy, *operand;

	for (unsigned int i = 0; start; i++) {
		char *next;

		*size = (int)strtol(start, &operand, 10);
		if (*operand++ != '@' || __builtin_popcount(abs(*size)) != 1 || abs(*size) > 8)
			return NULL;
		next = strchr(operand, '@');
		start = next ? memrchr(operand, ' ', next - operand) : NULL;
		if (start)
			*start++ = '\0';
		if (i == index)
			return translate(elf_file_machine(elf), operand);
	}
	return NULL;
}
