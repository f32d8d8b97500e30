/* SPDX-License-Identifier: GPL-2.0 */
/* MIPS64 instructions, for following code without call frame information. */
#ifndef UNWIND_MIPS_DECODE_H
#define UNWIND_MIPS_DECODE_H

#include "unwind/link_trace.h"

extern const struct link_decoder mips64_decoder;

#endif
