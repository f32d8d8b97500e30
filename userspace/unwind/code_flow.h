/* SPDX-License-Identifier: GPL-2.0 */
/* Where code calls and jumps, on any instruction set. */
#ifndef UNWIND_CODE_FLOW_H
#define UNWIND_CODE_FLOW_H

#include <stackwell/isa.h>

#include "unwind/x86_decode.h"

struct code_source {
	const struct isa *isa;
	void *context;
	/* Gives zeros for what it lacks. */
	void (*read)(void *context, u64 address, u8 *to, size_t size);
};

enum call_kind {
	CALL_NONE,
	CALL_INDIRECT,
	CALL_DIRECT,
};

struct call {
	enum call_kind kind;
	u64 target; /* of a direct one */
	u64 return_address;
};

/* What can be reached from one address by jumps and branches. */
struct reach {
	bool has_goal;
	bool is_open; /* it may lead anywhere */
	u32 nr_calls;
	struct call last_call;
};

/* For a struct code_source, as lookahead.h wants it. */
u64 code_source_word(void *context, u64 address);
struct x86_instruction code_source_x86(const struct code_source *source, u64 address);
struct instruction code_source_instruction(const struct code_source *source, u64 address);

struct call code_flow_call_before(const struct code_source *source, u64 return_address);
/* It stops at @goal, and the rest of the result is then incomplete. */
struct reach code_flow_reach(const struct code_source *source, u64 from, u64 goal);

#endif
