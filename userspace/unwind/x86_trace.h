/* SPDX-License-Identifier: GPL-2.0 */
/* Works out the rules of x86 code that has no call frame information, from its instructions. */
#ifndef UNWIND_X86_TRACE_H
#define UNWIND_X86_TRACE_H

#include "unwind/machine.h"

void x86_trace_paint(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas);
void x86_trace_correct_entry(const struct isa *isa, const struct code_bytes *function,
			     struct canvas *canvas);

/* GCC describes those wrongly. */
bool x86_is_retpoline(const struct code_bytes *function);

#endif
