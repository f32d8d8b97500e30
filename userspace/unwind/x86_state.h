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
	/* How far below the CFA each register points; 0 if that is unknown, or it does not. */
	union {
		s32 points[X86_REGISTERS];
		struct {
			s32 before_sp[X86_SP];
			s32 depth;
			s32 frame;
		};
	};
	/* Code that aligns its stack may keep such a pointer in it, at sp + @kept_at. */
	s32 kept;
	s32 kept_at;
	s32 slot[NR_SLOTS]; /* how far below the CFA the caller's register is */
	u32 changed; /* a bit for each of those that may have another value now */
	/* Whether every path to here has a call that may well not return, and one with no frame. */
	u16 doubtful;
	u16 proves_nothing;
};

bool x86_state_finds_frame(const struct x86_state *state);
/* Whether some way to find the frame holds in both. */
bool x86_states_agree(const struct x86_state *state, const struct x86_state *other);
/* For an instruction that goes on to the next. */
void x86_state_apply(struct x86_state *state, const struct x86_instruction *instruction, int word);
/* Leaves in @state what holds in @other too. Returns whether that changed it. */
bool x86_state_merge(struct x86_state *state, const struct x86_state *other);
/* Whether it has saved its caller's registers, and has gone on to a stack that it was given. */
bool x86_state_has_switched_stacks(const struct x86_state *state);
/* Whether the frame pointer points to a frame record. */
bool x86_state_is_in_frame(const struct x86_state *state, int word);
struct stackwell_rule x86_state_rule(const struct x86_state *state, const struct isa *isa);

#endif
