// SPDX-License-Identifier: GPL-2.0
/*
 * Where functions begin is not known. So a likely place is supposed to be a beginning, and every
 * path from it is followed, keeping count of the stack. The result stands only if the code bears
 * it out: a path returns with just the return address left, or sets up a frame pointer, and no
 * path contradicts that.
 */
#include "unwind/x86_trace.h"

#include <string.h>

#include "unwind/x86_state.h"

#define FUNCTION_ALIGNMENT 16
/* Suppositions that fail go over the same code again. This bounds that, per byte. */
#define STEPS_PER_BYTE 8

struct node {
	u32 offset;
	u8 length;
	bool is_call;
	bool confirmed;
	u32 successors[2]; /* 1 + an index, or 0 */
	struct x86_state state;
};

/* A call may never return, and what comes after it is then another function or block. */
enum returning_calls {
	ALL_CALLS,
	LIKELY_CALLS,
	NO_CALLS
};

struct tracer {
	const struct isa *isa;
	const u8 *bytes;
	u32 size;
	u64 address;
	u64 steps_left;
	u32 *node_at; /* 1 + the index of the instruction that begins at an offset */
	VECTOR(struct node) nodes;

	/* The state of the trace from the place now supposed to be a function's beginning. */
	u32 first_node;
	u32 visiting;
	VECTOR(u32) pending;
	enum returning_calls returning;
	bool borne_out;
	bool contradicted;
	bool passed_call;
};

static struct x86_instruction decode_at(const struct tracer *tracer, u32 offset)
{
	return x86_decode(tracer->bytes + offset, tracer->size - offset, tracer->isa->word);
}

static u32 skip_padding(const struct tracer *tracer, u32 offset)
{
	while (offset < tracer->size) {
		struct x86_instruction instruction;

		if (!tracer->bytes[offset] || tracer->bytes[offset] == 0xcc) {
			offset++;
			continue;
		}
		instruction = decode_at(tracer, offset);
		if (instruction.action != X86_NOP)
			break;
		offset += instruction.length;
	}
	return offset;
}

static bool is_aligned(const struct tracer *tracer, u32 offset)
{
	return (tracer->address + offset) % FUNCTION_ALIGNMENT == 0;
}

/* push %rbp; mov %rsp,%rbp */
static bool is_prologue(const struct tracer *tracer, u32 offset)
{
	struct x86_instruction second;

	if (offset + 1 >= tracer->size || tracer->bytes[offset] != 0x55)
		return false;
	second = decode_at(tracer, offset + 1);
	return second.action == X86_SP_TO_BP && !second.value;
}

/* Notes that the instruction at @offset can be reached in @state. */
static void reach(struct tracer *tracer, u32 offset, struct x86_state state)
{
	u32 index = tracer->node_at[offset];
	struct x86_state *known;

	if (!index) {
		*vector_push(&tracer->nodes) = (struct node){ .offset = offset, .state = state };
		tracer->node_at[offset] = tracer->nodes.count;
		*vector_push(&tracer->pending) = tracer->nodes.count - 1;
		return;
	}
	known = &tracer->nodes.items[--index].state;
	if (known->depth != state.depth && (!state.frame || known->frame != state.frame)) {
		tracer->contradicted = true;
		return;
	}
	if (index < tracer->first_node) {
		tracer->borne_out |= !state.proves_nothing;
		return;
	}
	if (x86_state_merge(known, &state))
		*vector_push(&tracer->pending) = index;
}

static void go_on_at(struct tracer *tracer, u32 offset, struct x86_state state, bool by_jump)
{
	reach(tracer, offset, state);
	tracer->nodes.items[tracer->visiting].successors[by_jump] = tracer->node_at[offset];
}

/* 32-bit code calls a function to learn its own address, and at once adds to that. */
static bool learns_address(const struct tracer *tracer, u32 next)
{
	return tracer->isa->word == 4 &&
	       (tracer->bytes[next] == 0x81 || tracer->bytes[next] == 0x05) &&
	       decode_at(tracer, next).action == X86_OTHER;
}

/* Whether to go on at @next, after a call. */
static bool call_returns(struct tracer *tracer, u32 next, struct x86_state *state)
{
	u32 code = skip_padding(tracer, next);

	if (code == tracer->size || is_prologue(tracer, code))
		return false;
	if (learns_address(tracer, next))
		return true;
	/* Running on into the next function from here would end in a return that looks right. */
	state->proves_nothing |= state->depth == tracer->isa->word;
	state->doubtful |= state->proves_nothing || is_aligned(tracer, code);
	tracer->passed_call = true;
	return tracer->returning == ALL_CALLS ||
	       (tracer->returning == LIKELY_CALLS && !state->doubtful);
}

static void jump(struct tracer *tracer, s64 target, const struct x86_state *state)
{
	if (target >= 0 && target < tracer->size)
		go_on_at(tracer, target, *state, true);
	/* Leaving with stack in use suggests that a path has run on into the next function. */
	else if (tracer->returning == ALL_CALLS && tracer->passed_call && !state->frame &&
		 state->depth != tracer->isa->word)
		tracer->contradicted = true;
}

static void visit(struct tracer *tracer, struct node *node)
{
	struct x86_instruction instruction = decode_at(tracer, node->offset);
	u32 next = node->offset + instruction.length;
	struct x86_state state = node->state;
	int word = tracer->isa->word;

	node->length = instruction.length;
	node->is_call = instruction.action == X86_CALL;
	switch (instruction.action) {
	case X86_RETURN:
		if (state.depth == word)
			tracer->borne_out |= !state.proves_nothing;
		else
			tracer->contradicted = true;
		return;
	case X86_INVALID:
	case X86_TRAP:
	case X86_JUMP_INDIRECT:
		return;
	case X86_JUMP:
		jump(tracer, next + instruction.value, &state);
		return;
	case X86_BRANCH:
		jump(tracer, next + instruction.value, &state);
		break;
	case X86_CALL:
		if (!call_returns(tracer, next, &state))
			return;
		break;
	default:
		x86_state_apply(&state, &instruction, word);
	}
	if (state.depth < word && !state.frame) {
		/* V8 takes its return address off the stack to drop arguments, and that is all. */
		if (instruction.action != X86_POP || !tracer->borne_out)
			tracer->contradicted = true;
	} else if (next < tracer->size) {
		go_on_at(tracer, next, state, false);
	}
}

static bool is_confirmed(const struct tracer *tracer, const struct node *node)
{
	for (size_t i = 0; i < ARRAY_SIZE(node->successors); i++) {
		if (node->successors[i] && tracer->nodes.items[node->successors[i] - 1].confirmed)
			return true;
	}
	return !node->state.doubtful || node->state.depth == tracer->isa->word;
}

/* Doubtful code is kept only if it leads back to other code, or gives up the whole frame. */
static void drop_unconfirmed(struct tracer *tracer)
{
	struct node *first = &tracer->nodes.items[tracer->first_node];
	struct node *end = tracer->nodes.items + tracer->nodes.count;
	bool changed = true;

	for (int pass = 0; changed && pass < STEPS_PER_BYTE; pass++) {
		changed = false;
		for (struct node *node = end; node > first; node--) {
			if (!node[-1].confirmed && is_confirmed(tracer, node - 1))
				changed = node[-1].confirmed = true;
		}
	}
	for (struct node *node = first; node < end; node++) {
		if (!node->confirmed) {
			tracer->node_at[node->offset] = 0;
			*node = (struct node){ 0 };
		}
	}
}

static bool try_supposition(struct tracer *tracer, u32 offset, bool evident)
{
	tracer->first_node = tracer->nodes.count;
	tracer->pending.count = 0;
	tracer->borne_out = evident;
	tracer->contradicted = false;
	tracer->passed_call = false;
	reach(tracer, offset, (struct x86_state){ .depth = tracer->isa->word });
	while (tracer->pending.count && !tracer->contradicted && tracer->steps_left) {
		tracer->steps_left--;
		tracer->visiting = tracer->pending.items[--tracer->pending.count];
		visit(tracer, &tracer->nodes.items[tracer->visiting]);
	}
	if (tracer->borne_out && !tracer->contradicted && !tracer->pending.count) {
		drop_unconfirmed(tracer);
		return true;
	}
	while (tracer->nodes.count > tracer->first_node)
		tracer->node_at[tracer->nodes.items[--tracer->nodes.count].offset] = 0;
	return false;
}

/* @evident: a function begins at @offset unless its code says otherwise. */
static void suppose_function(struct tracer *tracer, u32 offset, bool evident)
{
	for (tracer->returning = ALL_CALLS; tracer->returning <= NO_CALLS; tracer->returning++) {
		if (try_supposition(tracer, offset, evident) || !tracer->contradicted ||
		    !tracer->passed_call)
			return;
	}
}

/* Compilers never pad with int3 inside a function. */
static bool follows_int3_padding(const struct tracer *tracer, u32 offset)
{
	return offset >= 3 && is_aligned(tracer, offset) &&
	       !memcmp(tracer->bytes + offset - 3, "\xcc\xcc\xcc", 3);
}

static bool may_end_function(u8 action)
{
	return action == X86_RETURN || action == X86_JUMP || action == X86_JUMP_INDIRECT ||
	       action == X86_TRAP || action == X86_CALL;
}

static void find_functions(struct tracer *tracer, u32 offset)
{
	u8 previous = X86_TRAP;

	while (offset < tracer->size) {
		bool evident = (previous != X86_PUSH && is_prologue(tracer, offset)) ||
			       follows_int3_padding(tracer, offset);
		struct x86_instruction instruction = decode_at(tracer, offset);

		if (!tracer->node_at[offset] && (may_end_function(previous) || evident))
			suppose_function(tracer, offset, evident);
		previous = instruction.action;
		offset += instruction.length;
		if (may_end_function(previous))
			offset = skip_padding(tracer, offset);
	}
}

/* Whether the calls that were found, and there are many, are all made from within a frame. */
static bool keeps_frame_pointers(const struct tracer *tracer)
{
	const u32 enough_calls = 100;
	u32 calls = 0, frameless = 0;

	for (size_t i = 0; i < tracer->nodes.count; i++) {
		const struct node *node = &tracer->nodes.items[i];

		calls += node->is_call;
		frameless +=
			node->is_call && !x86_state_is_in_frame(&node->state, tracer->isa->word);
	}
	return calls >= enough_calls && frameless <= calls / enough_calls;
}

static struct tracer tracer_over(const struct isa *isa, const struct code_bytes *code)
{
	return (struct tracer){
		.isa = isa,
		.bytes = code->bytes,
		.size = code->end - code->start,
		.address = code->start,
		.steps_left = STEPS_PER_BYTE * (code->end - code->start),
	};
}

static void paint_and_free(struct tracer *tracer, struct canvas *canvas)
{
	struct stackwell_rule run_rule = { 0 };
	u64 run_start = 0, run_end = 0;

	/* Neighbours with one rule are painted together. */
	for (size_t i = 0; i < tracer->nodes.count; i++) {
		const struct node *node = &tracer->nodes.items[i];
		struct stackwell_rule rule = x86_state_rule(&node->state, tracer->isa);
		u64 start = tracer->address + node->offset;

		if (start != run_end || memcmp(&rule, &run_rule, sizeof(rule)) != 0) {
			canvas_paint(canvas, run_start, run_end, &run_rule);
			run_rule = rule;
			run_start = start;
		}
		run_end = start + node->length;
	}
	canvas_paint(canvas, run_start, run_end, &run_rule);
	free(tracer->node_at);
	vector_free(&tracer->nodes);
	vector_free(&tracer->pending);
}

/* Most gaps have only the bytes that nops are made of, and no function is made of those. */
static bool is_only_padding(const struct tracer *tracer)
{
	static const bool in_nops[256] = {
		[0x00] = 1, [0x0f] = 1, [0x1f] = 1, [0x2e] = 1, [0x40] = 1,
		[0x44] = 1, [0x66] = 1, [0x80] = 1, [0x84] = 1, [0x90] = 1
	};
	u32 offset = 0;

	while (offset < tracer->size && in_nops[tracer->bytes[offset]])
		offset++;
	return offset == tracer->size;
}

void x86_trace_paint(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	struct tracer tracer = tracer_over(isa, gap);
	u32 first = is_only_padding(&tracer) ? tracer.size : skip_padding(&tracer, 0);

	if (first == tracer.size)
		return;
	tracer.node_at = xcalloc(tracer.size, sizeof(*tracer.node_at));
	find_functions(&tracer, first);
	/* What only a jump table leads to has not been found. */
	if (keeps_frame_pointers(&tracer))
		canvas_paint_kind(canvas, gap->start, gap->end,
				  STACKWELL_RULE_CALLER_FRAME_POINTER);
	paint_and_free(&tracer, canvas);
}

/* True of nearly all that have an empty entry, and told in half the time that a trace takes. */
static bool leaves_stack_alone(const struct tracer *tracer)
{
	for (u32 offset = 0; offset < tracer->size;) {
		struct x86_instruction instruction = decode_at(tracer, offset);

		if (instruction.written & (1 << X86_BX | 1 << X86_SP | 1 << X86_BP) ||
		    instruction.action == X86_INVALID ||
		    (instruction.action >= X86_PUSH && instruction.action <= X86_LEAVE))
			return false;
		offset += instruction.length;
		if (tracer->isa->word == 8)
			offset += x86_skip_harmless(tracer->bytes + offset, tracer->size - offset);
	}
	return true;
}

void x86_trace_correct_entry(const struct isa *isa, const struct code_bytes *function,
			     struct canvas *canvas)
{
	struct tracer tracer = tracer_over(isa, function);

	if (leaves_stack_alone(&tracer))
		return;
	tracer.node_at = xcalloc(tracer.size, sizeof(*tracer.node_at));
	suppose_function(&tracer, 0, false);
	paint_and_free(&tracer, canvas);
}
