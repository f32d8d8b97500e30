/* SPDX-License-Identifier: GPL-2.0 */
/* Passes over x86 code that leaves the stack alone, in a fraction of the decoder's time. */
#ifndef UNWIND_X86_HARMLESS_H
#define UNWIND_X86_HARMLESS_H

#include "base/types.h"

/* Whether @size bytes, of @readable or more, are valid code that changes none of bx, sp and bp. */
bool x86_is_harmless(const u8 *bytes, size_t size, size_t readable, unsigned int word);

#endif
