/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Supposes that a function's frame is in some state at one instruction, and follows every path from
 * there, keeping count of the stack. The result stands only if the code bears it out: a path
 * returns with just the return address left, or makes a call with the stack aligned, and no path
 * contradicts that.
 */
#ifndef UNWIND_X86_PATHS_H
#define UNWIND_X86_PATHS_H

#include "unwind/x86_callees.h"
#include "unwind/x86_code.h"
#include "unwind/x86_state.h"

/* What speaks for a supposition before any path has been followed. */
enum x86_evidence {
	X86_DOUBTFUL, /* it may not even be code: only a return from a long path will do */
	X86_UNLIKELY, /* as after a call, where compilers put the rare parts of other functions */
	X86_LIKELY,
	X86_MENTIONED, /* by a call: it needs no return, if its own calls agree in alignment */
	X86_EVIDENT, /* it holds unless the code says otherwise */
	X86_CERTAIN, /* and paths are followed even where they lose track of the frame */
};

/* On the first path that came to an instruction: the offsets after its latest calls, or 0. */
struct x86_suspects {
	u32 any;
	u32 padded; /* nops come after it, as between functions */
};

/* An instruction that some path has come to. One that was dropped again is all zeros. */
struct x86_node {
	u32 offset;
	u8 length;
	bool is_call;
	bool is_dispatch; /* an indirect jump from within a frame */
	bool keeps_base; /* its callee spares all registers which point into the frame */
	bool confirmed;
	struct x86_suspects suspects;
	u32 successors[2]; /* 1 + an index, or 0 */
	struct x86_state state;
};

struct x86_paths {
	struct x86_code code;
	struct x86_callees callees;
	u64 steps_left;
	VECTOR(struct x86_node) nodes;
	u32 *node_at; /* 1 + the index of the instruction that begins at an offset */
	VECTOR(u32) pending;
	bool may_leave_stack; /* on some path; only then is it worth reading ahead for a landing */

	/* The latest indirect jump from within a frame, if the latest function has one. */
	struct x86_state at_dispatch;
	u32 first_of_function; /* a node */
	bool has_dispatch;
};

/* Paths stay within @code. Its callees are looked at anywhere in @region. */
void x86_paths_init(struct x86_paths *paths, const struct isa *isa, const struct code_bytes *code,
		    const struct code_bytes *region);
void x86_paths_deinit(struct x86_paths *paths);

/* These return whether the supposition stands. Only then do they add nodes. */
bool x86_paths_suppose_entry(struct x86_paths *paths, u32 offset, enum x86_evidence evidence);
/* That the latest function's indirect jump leads to @offset. */
bool x86_paths_suppose_case(struct x86_paths *paths, u32 offset, enum x86_evidence evidence);

/* Returns NULL if no path has come to an instruction at @offset. */
static inline const struct x86_node *x86_paths_node(const struct x86_paths *paths, u64 offset)
{
	u32 index = offset < paths->code.size ? paths->node_at[offset] : 0;

	return index ? &paths->nodes.items[index - 1] : NULL;
}

struct stackwell_rule x86_paths_rule(const struct x86_paths *paths, const struct x86_node *node);
void x86_paths_paint(const struct x86_paths *paths, struct canvas *canvas);

#endif
