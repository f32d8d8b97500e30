// SPDX-License-Identifier: GPL-2.0
/*
 * Where functions begin is not known. So each likely place is supposed to be a beginning, or else
 * what the latest indirect jump leads to, and the code has to bear that out.
 */
#include "unwind/x86_gaps.h"

#include <string.h>

/* Compilers never pad with int3 inside a function. */
static bool follows_int3_padding(const struct x86_code *code, u32 offset)
{
	return offset >= 3 && x86_code_is_aligned(code, offset) &&
	       !memcmp(code->bytes + offset - 3, "\xcc\xcc\xcc", 3);
}

static bool may_end_function(u8 action)
{
	return action == X86_RETURN || action == X86_JUMP || action == X86_JUMP_INDIRECT ||
	       action == X86_TRAP || action == X86_CALL;
}

/* A function whose address is taken may be one jump, which leaves nothing to bear it out. */
static bool is_lone_jump(const struct x86_code *code, u32 offset)
{
	return code->mentions[offset] & X86_LOADED && x86_code_is_aligned(code, offset) &&
	       x86_code_at(code, offset).action == X86_JUMP_INDIRECT;
}

static void suppose_function_or_case(struct x86_paths *paths, u32 offset,
				     enum x86_evidence evidence)
{
	if (paths->code.mentions[offset] & X86_CALLED)
		x86_paths_suppose_entry(paths, offset, MAX(evidence, X86_MENTIONED));
	else if (!x86_paths_suppose_case(paths, offset, MIN(evidence, X86_LIKELY)))
		x86_paths_suppose_entry(
			paths, offset, is_lone_jump(&paths->code, offset) ? X86_EVIDENT : evidence);
}

/* Hand-written code has constants between its functions. Returns the offset to go on at. */
static u32 pass_data(struct x86_paths *paths, u32 offset)
{
	const struct x86_code *code = &paths->code;

	do
		offset++;
	while (offset < code->size && !x86_code_is_aligned(code, offset));
	if (offset < code->size && !paths->node_at[offset])
		suppose_function_or_case(paths, offset, X86_DOUBTFUL);
	return offset;
}

void x86_gap_find_functions(struct x86_paths *paths)
{
	const struct x86_code *code = &paths->code;
	u32 offset = x86_code_skip_padding(code, 0);
	u8 previous = X86_TRAP;

	for (; offset < code->size; offset = x86_code_skip_data(code, offset)) {
		struct x86_instruction instruction = x86_code_at(code, offset);

		if (paths->node_at[offset])
			;
		else if ((previous != X86_PUSH && x86_code_has_prologue_at(code, offset)) ||
			 follows_int3_padding(code, offset))
			suppose_function_or_case(paths, offset, X86_EVIDENT);
		else if (may_end_function(previous))
			suppose_function_or_case(paths, offset,
						 previous == X86_CALL ? X86_UNLIKELY : X86_LIKELY);
		previous = instruction.action;
		offset = previous == X86_INVALID ? pass_data(paths, offset) :
						   offset + instruction.length;
		if (may_end_function(previous))
			offset = x86_code_skip_padding(code, offset);
	}
}

/* Whether the calls that were found, and there are many, are all made from within a frame. */
static bool keeps_frame_pointers(const struct x86_paths *paths)
{
	const u32 enough_calls = 100;
	u32 calls = 0, frameless = 0;

	for (size_t i = 0; i < paths->nodes.count; i++) {
		const struct x86_node *node = &paths->nodes.items[i];

		calls += node->is_call;
		frameless += node->is_call &&
			     !x86_state_is_in_frame(&node->state, paths->code.isa->word);
	}
	return calls >= enough_calls && frameless <= calls / enough_calls;
}

void x86_gap_paint(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	struct x86_paths paths;

	x86_paths_init(&paths, isa, gap, &canvas->region);
	x86_gap_find_functions(&paths);
	/* Some of what only a jump table leads to may not have been found. */
	if (keeps_frame_pointers(&paths))
		canvas_paint_kind(canvas, gap->start, gap->end,
				  STACKWELL_RULE_CALLER_FRAME_POINTER);
	x86_paths_paint(&paths, canvas);
	x86_paths_deinit(&paths);
}
