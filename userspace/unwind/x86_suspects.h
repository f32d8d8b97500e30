/* SPDX-License-Identifier: GPL-2.0 */
/* Mends the rules of hand-written x86 functions whose call frame information falls short. */
#ifndef UNWIND_X86_SUSPECTS_H
#define UNWIND_X86_SUSPECTS_H

#include "unwind/machine.h"

/* As a machine's suspect_code() and correct_entry(). */
unsigned int x86_suspect_code(const struct code_bytes *function, const struct canvas *canvas);
void x86_suspect_correct(const struct isa *isa, const struct code_bytes *function,
			 unsigned int suspicions, struct canvas *canvas);

#endif
