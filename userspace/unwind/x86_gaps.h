/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the functions in x86 code that has no call frame information, and paints their rules. */
#ifndef UNWIND_X86_GAPS_H
#define UNWIND_X86_GAPS_H

#include "unwind/x86_paths.h"

void x86_gap_paint(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas);
/* Adds the functions and the cases of jump tables that no path has come to yet. */
void x86_gap_find_functions(struct x86_paths *paths);

#endif
