/* SPDX-License-Identifier: GPL-2.0 */
/* Where the running kernel has modules and BPF programs: far cheaper to ask than their symbols. */
#ifndef SYMBOLS_KERNEL_CODE_H
#define SYMBOLS_KERNEL_CODE_H

#include "elf/span.h"

struct code_piece {
	u64 start;
	u64 size; /* for a module, that of its data too, until kernel_code_trim() */
	u64 identity; /* differs from that of other code that was there before */
	u32 program; /* the id of a BPF program; 0 for a module */
};

/* All zeros is an empty one. */
struct kernel_code {
	VECTOR(struct code_piece) pieces; /* sorted */
	u64 signature; /* changes when they do */
	u64 module_signature; /* changes when the modules do */
};

void kernel_code_refresh(struct kernel_code *code);
/*
 * Ends each module with the last of its @functions, which were listed after the last refresh. Its
 * data lies elsewhere, so the size that the kernel gives reaches over other code.
 */
void kernel_code_trim(struct kernel_code *code, const struct spans *functions);
/* The piece that @address lies in, or all zeros. */
struct code_piece kernel_code_find(const struct kernel_code *code, u64 address);

#endif
