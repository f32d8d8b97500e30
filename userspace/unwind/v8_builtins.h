/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The rules of V8's builtins on x86-64. They have no call frame information, and defeat the general
 * trace: they move their return addresses to add or drop arguments, and many only end in jumps.
 */
#ifndef UNWIND_V8_BUILTINS_H
#define UNWIND_V8_BUILTINS_H

#include <libelf.h>

#include "unwind/canvas.h"

struct v8_builtin {
	u64 start;
	u64 end;
	bool rewrites_frames;
};

/* All zeros until they have been looked for. */
struct v8_builtins {
	VECTOR(struct v8_builtin) list;
	bool were_sought;
};

/* Paints over those in @gap, which lies in @region, if @elf has symbols for any. */
void v8_builtins_paint(struct v8_builtins *builtins, Elf *elf, const struct code_bytes *region,
		       const struct code_bytes *gap, struct canvas *canvas);

#endif
