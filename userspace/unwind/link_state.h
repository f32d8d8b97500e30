/* SPDX-License-Identifier: GPL-2.0 */
/* What is known of the registers and the frame at one point of a path, for link_trace.h. */
#ifndef UNWIND_LINK_STATE_H
#define UNWIND_LINK_STATE_H

#include <stdint.h>

#include "unwind/link_trace.h"

#define LINK_NO_OFFSET INT32_MAX

enum link_value_kind {
	VALUE_UNKNOWN,
	VALUE_CONSTANT,
	VALUE_IN_CODE, /* an address of the file, of which @number is the lower half */
	VALUE_ON_STACK, /* the CFA + @number */
	VALUE_CALLERS, /* what the tracked register @number held at the function's entry */
	VALUE_STALE_LINK, /* the return address of a call that has ended */
};

struct link_value {
	u32 kind;
	s32 number;
};

struct link_state {
	struct link_value registers[STACKWELL_NR_REGISTERS];
	s32 slots[STACKWELL_TRACKED_COUNT]; /* where each is saved, below the CFA; or 0 */
};

/* The part of a state that makes a rule. Only in this do paths that meet have to agree. */
struct link_frame {
	s32 sp; /* from the CFA, or LINK_NO_OFFSET */
	s32 fp; /* likewise */
	s32 slots[STACKWELL_TRACKED_COUNT];
	u8 holders[STACKWELL_TRACKED_COUNT]; /* a register that has the value, or NO_REGISTER */
	u8 fp_register;
};

struct link_frame link_frame_at_entry(const struct link_decoder *decoder, u8 encoding);
/* The reverse of link_frame_rule(). Returns false if @rule is not one that that could give. */
bool link_frame_from_rule(const struct link_decoder *decoder, u8 encoding,
			  const struct stackwell_rule *rule, struct link_frame *frame);
/* Whether the caller's registers are all as they came, so that a jump may be a tail call. */
bool link_frame_is_given_up(const struct isa *isa, const struct link_frame *frame);
bool link_frame_has_base(const struct link_frame *frame);
bool link_frame_has(const struct link_frame *frame, enum stackwell_tracked which);
/* What holds in both. Returns false if no rule would. */
bool link_frame_meet(struct link_frame *frame, const struct link_frame *other);
/* @prefers_fp: its function moves the stack pointer freely. Returns false if there is no rule. */
bool link_frame_rule(const struct isa *isa, const struct link_frame *frame, bool prefers_fp,
		     struct stackwell_rule *rule);

void link_state_init(struct link_state *state, const struct isa *isa,
		     const struct link_frame *frame);
struct link_frame link_state_frame(const struct link_state *state,
				   const struct link_decoder *decoder, u8 encoding);
/* Returns false if it saves a stale link, as the function after a call that never returns would. */
bool link_state_run(struct link_state *state, const struct link_decoder *decoder, u8 encoding,
		    const struct link_instruction *instruction);
void link_state_return_from_call(struct link_state *state, const struct link_decoder *decoder);
/* Forgets what does not hold in @other too. */
void link_state_meet(struct link_state *state, const struct link_state *other);

#endif
