/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Rules for riscv64 code that has no call frame information, as its vDSO and the start-up code of
 * every program. They come from what the code does on its way to its return.
 */
#ifndef UNWIND_RISCV_TRACE_H
#define UNWIND_RISCV_TRACE_H

#include "unwind/canvas.h"

/* Leaves the canvas as it is where the way cannot be followed. */
void riscv_paint_traced(const struct code_bytes *code, struct canvas *canvas);

#endif
