/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of an x86 function's frame before one of its instructions. */
#ifndef UNWIND_X86_STATE_H
#define UNWIND_X86_STATE_H

#include "unwind/machine.h"
#include "unwind/x86_decode.h"

enum {
	SLOT_BP,
	SLOT_BX,
	NR_SLOTS
};

/* At a function's first instruction, all is 0 but the depth. */
struct x86_state {
	s32 depth; /* CFA - sp; 0 if unknown */
	s32 frame; /* CFA - bp; 0 if bp does not point into the frame */
	s32 slot[NR_SLOTS]; /* how far below the CFA the caller's register is */
	/* Whether every path to here has a call that may well not return, and one with no frame. */
	u16 doubtful;
	u16 proves_nothing;
};

/* For an instruction that goes on to the next. */
void x86_state_apply(struct x86_state *state, const struct x86_instruction *instruction, int word);
/* Leaves in @state what holds in @other too. Returns whether that changed it. */
bool x86_state_merge(struct x86_state *state, const struct x86_state *other);
/* Whether the frame pointer points to a frame record. */
bool x86_state_is_in_frame(const struct x86_state *state, int word);
struct stackwell_rule x86_state_rule(const struct x86_state *state, const struct isa *isa);

#endif
