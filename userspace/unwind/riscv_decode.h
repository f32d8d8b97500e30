/* SPDX-License-Identifier: GPL-2.0 */
/* What riscv64 instructions do, for code without call frame information, such as the vDSO's. */
#ifndef UNWIND_RISCV_DECODE_H
#define UNWIND_RISCV_DECODE_H

#include "unwind/link_trace.h"

extern const struct link_decoder riscv64_decoder;

#endif
