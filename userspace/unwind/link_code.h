/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the machines whose calls leave the return address in a register have in common. The idioms
 * of each are the kernel's or the C library's return from a signal handler; glibc's clone, where
 * parent and child run the same instructions; and the root of makecontext()'s stack.
 */
#ifndef UNWIND_LINK_CODE_H
#define UNWIND_LINK_CODE_H

#include "unwind/machine.h"

#define CLONE_RULE(sp, result)                                                                 \
	{                                                                                      \
		.kind = STACKWELL_RULE_CLONE, .cfa_register = (sp), .other_register = (result) \
	}
#define COROUTINE_RULE                           \
	{                                        \
		.kind = STACKWELL_RULE_COROUTINE \
	}

static inline struct instruction link_code_instruction(const struct isa *isa,
						       const struct code_bytes *code, u64 address)
{
	return instruction_from(isa, code_bytes_at(code, address));
}

/* These three are for a struct machine. The second is for stubs that take no stack. */
void link_code_paint_records(const struct isa *isa, const struct code_bytes *gap,
			     struct canvas *canvas);
void link_code_paint_stubs(const struct isa *isa, const struct code_bytes *stubs, bool header,
			   struct canvas *canvas);
u64 link_code_entry_size(const struct machine *machine, const struct code_bytes *entry);

#endif
