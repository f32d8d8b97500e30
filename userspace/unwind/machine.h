/* SPDX-License-Identifier: GPL-2.0 */
/* What the compiler knows of each kind of machine, beyond what call frame information says. */
#ifndef UNWIND_MACHINE_H
#define UNWIND_MACHINE_H

#include <stackwell/isa.h>

#include "unwind/canvas.h"

/* A piece of a C library or vDSO whose call frame information is missing or wrong. */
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

struct machine {
	const struct isa *isa;
	int cfa_bias; /* how far DWARF's CFA is above the caller's stack pointer */
	const char *start_up; /* how code at an entry point begins if it is no function; or NULL */
	const struct idiom *idioms; /* up to one without bytes */

	/* These paint code that has no call frame information. Any may be NULL. */
	void (*paint_gap)(const struct isa *isa, const struct code_bytes *gap,
			  struct canvas *canvas);
	/* Paints over a function whose entry is suspect, as far as its code can be followed. */
	void (*correct_entry)(const struct isa *isa, const struct code_bytes *function,
			      struct canvas *canvas);
	bool (*is_suspect)(const struct code_bytes *function); /* whatever its entry says */
	/* @header: the stubs begin with the first of their section. */
	void (*paint_stubs)(const struct isa *isa, const struct code_bytes *stubs, bool header,
			    struct canvas *canvas);
	/* How long the start-up code at the file's entry point is; 0 if a function is there. */
	u64 (*entry_size)(const struct machine *machine, const struct code_bytes *entry);
};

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

extern const struct machine machine_x86_64, machine_i386, machine_arm64, machine_arm,
	machine_riscv64, machine_ppc64, machine_s390x;

#endif
