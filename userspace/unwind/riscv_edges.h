/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules for the prologues and epilogues of riscv64 code that keeps frame records, where the frame
 * pointer is still, or again, the caller's. The module cannot read ahead in the vDSO's pages.
 */
#ifndef UNWIND_RISCV_EDGES_H
#define UNWIND_RISCV_EDGES_H

#include "unwind/canvas.h"

void riscv_paint_edges(const struct code_bytes *code, struct canvas *canvas);

#endif
