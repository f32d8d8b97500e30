/* SPDX-License-Identifier: GPL-2.0 */
/* What the reader knows of each kind of machine. Each has its file in machines/. */
#ifndef UNWIND_MACHINE_H
#define UNWIND_MACHINE_H

#include <stackwell/isa.h>

#include "elf/plt.h"
#include "unwind/canvas.h"

#define MACHINE_ARGUMENTS 6

/* A well-known piece of code whose call frame information is missing or wrong. */
struct idiom {
	const char *bytes; /* in hexadecimal, with ?? for any but the first two */
	int from; /* the rule holds between these offsets from the first byte */
	int to;
	struct stackwell_rule rule;
};

#define SIGNAL_RULE(offset)                                           \
	{                                                             \
		.kind = STACKWELL_RULE_SIGNAL, .cfa_offset = (offset) \
	}

/* Why a function's call frame information may not be the whole truth. */
#define SUSPECT_ROWS (1U << 0) /* one is impossible, or they say only what holds at any entry */
#define SUSPECT_SWITCH (1U << 1) /* they describe a jump to another context */
#define SUSPECT_BASE (1U << 2) /* for long, the frame is in a register that walks do not follow */
#define SUSPECT_EXTENT (1U << 3) /* one frame, with no prologue, is said to hold for kilobytes */
#define SUSPECT_EPILOGUES (1U << 4) /* they leave out a step of one, such as a pop */
#define SUSPECT_IDIOM (1U << 5) /* it is one that compilers describe wrongly */

struct machine {
	const struct isa *isa;
	u16 elf_machine;
	u8 elf_class; /* or 0 for either */
	bool is_big_endian;
	const char *triplet; /* with which the name of a disassembler for it begins */
	struct stub_format stubs;
	/* Of a C function at its entry, as probes name them. */
	const char *arguments[MACHINE_ARGUMENTS];

	int cfa_bias; /* how far DWARF's CFA is above the caller's stack pointer */
	const char *start_up; /* how code at an entry point begins if it is no function; or NULL */
	const struct idiom *idioms; /* up to one without bytes */
	size_t nr_glibc_idioms; /* if not 0, only so many can lie in its described code */

	/* These paint code that has no call frame information. Any may be NULL. */
	void (*paint_gap)(const struct isa *isa, const struct code_bytes *gap,
			  struct canvas *canvas);
	/* Paints over a function whose entry is suspect, as far as its code can be followed. */
	void (*correct_entry)(const struct isa *isa, const struct code_bytes *function,
			      unsigned int suspicions, struct canvas *canvas);
	/* The suspicions that a function's first instructions raise, once its rows are painted. */
	unsigned int (*suspect_code)(const struct code_bytes *function,
				     const struct canvas *canvas);
	bool (*is_padding)(const struct code_bytes *gap);
	/* Whether @bytes, which may begin inside an instruction, are code and not constants. */
	bool (*is_code)(const struct isa *isa, const struct code_bytes *bytes);
	/* @header: the stubs begin with the first of their section. */
	void (*paint_stubs)(const struct isa *isa, const struct code_bytes *stubs, bool header,
			    struct canvas *canvas);
	/* How long the start-up code at the file's entry point is; 0 if a function is there. */
	u64 (*entry_size)(const struct machine *machine, const struct code_bytes *entry);
};

static inline bool isa_tracks(const struct isa *isa, u8 number)
{
	return number == isa->sp || number == isa->fp || number == isa->aux;
}

/* The rule at a function's first instruction. */
static inline struct stackwell_rule rule_at_entry(const struct isa *isa)
{
	struct stackwell_rule rule = { .kind = STACKWELL_RULE_OFFSET, .cfa_register = isa->sp };

	if (isa->link == NO_REGISTER) {
		rule.cfa_offset = isa->word;
		rule.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_AT_CFA;
		rule.where[STACKWELL_TRACKED_RA] = -isa->word;
	}
	return rule;
}

/* Lets the caller that @rule finds be at any address. */
static inline void rule_allow_other_stack(struct stackwell_rule *rule)
{
	if (rule->kind != STACKWELL_RULE_OFFSET && rule->kind != STACKWELL_RULE_INDIRECT)
		return;
	rule->other_register = rule->kind == STACKWELL_RULE_INDIRECT;
	rule->kind = STACKWELL_RULE_OTHER_STACK;
}

extern const struct machine machine_x86_64, machine_i386, machine_arm64, machine_arm,
	machine_riscv64, machine_ppc64, machine_s390x, machine_mips64;

/* These return NULL for a machine that is not known. */
const struct machine *machine_by_isa(unsigned int id);
const struct machine *machine_by_elf_number(unsigned int number);
const struct machine *machine_of_file(Elf *elf);

#endif
