/* SPDX-License-Identifier: GPL-2.0 */
/* What the instructions of 32-bit arm do, in both of its encodings. */
#ifndef UNWIND_ARM_DECODE_H
#define UNWIND_ARM_DECODE_H

#include "unwind/link_trace.h"

/* As in the lowest bit of a function's address. */
enum arm_encoding {
	ENCODING_ARM,
	ENCODING_THUMB
};

extern const struct link_decoder arm_decoder;

#endif
