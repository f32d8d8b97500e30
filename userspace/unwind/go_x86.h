/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of Go's runtime that switch stacks on x86-64, of which its table says little. */
#ifndef UNWIND_GO_X86_H
#define UNWIND_GO_X86_H

#include "unwind/canvas.h"

/* @is_root: once it has left its caller's stack, it has no caller. */
void go_x86_paint_switching(const struct code_bytes *function, bool is_root, struct canvas *canvas);

#endif
