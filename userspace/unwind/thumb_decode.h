/* SPDX-License-Identifier: GPL-2.0 */
/* The Thumb half of arm_decode.h. A place's context is the state of its IT block. */
#ifndef UNWIND_THUMB_DECODE_H
#define UNWIND_THUMB_DECODE_H

#include "unwind/link_trace.h"

void thumb_decode(const struct code_bytes *code, struct link_place place,
		  struct link_instruction *found);

#endif
