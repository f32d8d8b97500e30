/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of an x86 function's frame before one of its instructions. */
#ifndef UNWIND_X86_STATE_H
#define UNWIND_X86_STATE_H

#include "unwind/x86_code.h"

enum {
	SLOT_BP,
	SLOT_BX,
	NR_SLOTS
};

/* What a slot holds if not a distance. */
#define SLOT_UNCHANGED 0
#define SLOT_LOST (-1)

/* Code that aligns its stack may keep a pointer to its frame in it, @at bytes above a register. */
struct x86_kept {
	s32 distance; /* below the CFA, or 0 */
	s32 at;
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
	struct x86_kept by_sp;
	struct x86_kept by_bp;
	s32 slot[NR_SLOTS]; /* how far below the CFA the caller's register is */
	u8 changed; /* a bit for each of those that may have another value now */
	u8 was_deeper; /* than at its entry, on every path to here */
	u16 is_elsewhere; /* sp has been set to something that may be another stack */
	/* Whether every path to here has a call that may well not return, and one with no frame. */
	u16 doubtful;
	u16 proves_nothing;
};

bool x86_state_finds_frame(const struct x86_state *state);
/* Whether some way to find the frame holds in both. */
bool x86_states_agree(const struct x86_state *state, const struct x86_state *other);
/* For an instruction that goes on to the next. Set what a call has written. */
void x86_state_apply(struct x86_state *state, const struct x86_instruction *instruction, int word);
/* Leaves in @state what holds in @other too. Returns whether that changed it. */
bool x86_state_merge(struct x86_state *state, const struct x86_state *other);
/* Whether the frame pointer points to a frame record. */
bool x86_state_is_in_frame(const struct x86_state *state, int word);
struct stackwell_rule x86_state_rule(const struct x86_state *state, const struct isa *isa);

#endif
