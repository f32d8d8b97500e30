// SPDX-License-Identifier: GPL-2.0
/*
 * Where functions begin is not known. So a likely place is supposed to be a beginning, and every
 * path from it is followed, keeping count of the stack. The result stands only if the code bears
 * it out: a path returns with just the return address left, or sets up a frame pointer, and no
 * path contradicts that.
 */
#include "unwind/x86_trace.h"

#include <string.h>

#include "unwind/x86_decode.h"

#define FUNCTION_ALIGNMENT 16
#define MAX_DEPTH (1 << 30)
/* Suppositions that fail go over the same code again. This bounds that, per byte. */
#define STEPS_PER_BYTE 8

/* The place of a caller's register, if it is not a distance below the CFA. */
#define UNCHANGED 0
#define LOST (-1)

enum {
	SLOT_BP,
	SLOT_BX,
	NR_SLOTS
};

/* Before an instruction. */
struct state {
	s32 depth; /* CFA - sp; 0 if unknown */
	s32 frame; /* CFA - bp; 0 if bp does not point into the frame */
	s32 slot[NR_SLOTS];
};

struct node {
	u32 offset;
	u8 length;
	bool is_call;
	struct state state;
};

/* A call may never return, and what comes after it is then another function or block. */
enum returning_calls {
	ALL_CALLS,
	UNALIGNED_CALLS,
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

	/* Of the present supposition. */
	u32 first_node;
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
static void reach(struct tracer *tracer, u32 offset, struct state state)
{
	u32 index = tracer->node_at[offset];
	struct state *known;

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
		tracer->borne_out = true;
		return;
	}
	/* What holds on both paths. */
	if (known->depth != state.depth)
		state.depth = 0;
	if (known->frame != state.frame)
		state.frame = 0;
	for (int i = 0; i < NR_SLOTS; i++) {
		if (known->slot[i] != state.slot[i])
			state.slot[i] = LOST;
	}
	if (memcmp(known, &state, sizeof(state))) {
		*known = state;
		*vector_push(&tracer->pending) = index;
	}
}

static s32 *slot_of(struct state *state, u8 reg)
{
	return reg == X86_BP ? &state->slot[SLOT_BP] : reg == X86_BX ? &state->slot[SLOT_BX] : NULL;
}

static void overwrite(struct state *state, u8 reg)
{
	s32 *slot = slot_of(state, reg);

	if (slot && *slot == UNCHANGED)
		*slot = LOST;
	if (reg == X86_BP)
		state->frame = 0;
	if (reg == X86_SP)
		state->depth = 0;
}

/* The distance below the CFA of @added bytes above what is @distance below it; 0 if unknown. */
static s32 distance_plus(s32 distance, s64 added)
{
	return distance && distance - added > 0 && distance - added < MAX_DEPTH ? distance - added :
										  0;
}

static void set_depth(struct state *state, s32 depth)
{
	state->depth = depth;
	for (int i = 0; depth && i < NR_SLOTS; i++) {
		if (state->slot[i] > depth)
			state->slot[i] = LOST;
	}
}

static void push(struct state *state, u8 reg, int word)
{
	s32 *slot = slot_of(state, reg);

	set_depth(state, distance_plus(state->depth, -word));
	if (slot && *slot == UNCHANGED)
		*slot = state->depth;
}

static void pop(struct state *state, u8 reg, int word)
{
	s32 *slot = slot_of(state, reg);

	overwrite(state, reg);
	if (slot && state->depth && *slot == state->depth)
		*slot = UNCHANGED;
	set_depth(state, distance_plus(state->depth, word));
}

static void apply(struct state *state, const struct x86_instruction *instruction, int word)
{
	switch (instruction->action) {
	case X86_PUSH:
		push(state, instruction->reg, word);
		break;
	case X86_LEAVE:
		set_depth(state, state->frame);
		pop(state, X86_BP, word);
		break;
	case X86_POP:
		pop(state, instruction->reg, word);
		break;
	case X86_ADD_TO_SP:
		set_depth(state, distance_plus(state->depth, instruction->value));
		break;
	case X86_BP_TO_SP:
		set_depth(state, distance_plus(state->frame, instruction->value));
		break;
	case X86_SP_TO_BP:
		overwrite(state, X86_BP);
		state->frame = distance_plus(state->depth, instruction->value);
		break;
	default:
		for (u8 reg = X86_BX; reg <= X86_BP; reg++) {
			if (instruction->written >> reg & 1)
				overwrite(state, reg);
		}
	}
}

static bool is_in_frame(const struct tracer *tracer, const struct state *state)
{
	return state->frame == 2 * tracer->isa->word && state->slot[SLOT_BP] == state->frame;
}

static bool call_returns(struct tracer *tracer, u32 next)
{
	u32 code = skip_padding(tracer, next);

	if (code == tracer->size || is_prologue(tracer, code) || tracer->returning == NO_CALLS ||
	    (tracer->returning == UNALIGNED_CALLS && is_aligned(tracer, code)))
		return false;
	tracer->passed_call = true;
	return true;
}

static void jump(struct tracer *tracer, s64 target, const struct state *state)
{
	if (target >= 0 && target < tracer->size)
		reach(tracer, target, *state);
	/* Leaving with stack in use suggests that a path has run on into the next function. */
	else if (tracer->returning == ALL_CALLS && tracer->passed_call && !state->frame &&
		 state->depth != tracer->isa->word)
		tracer->contradicted = true;
}

static void visit(struct tracer *tracer, struct node *node)
{
	struct x86_instruction instruction = decode_at(tracer, node->offset);
	u32 next = node->offset + instruction.length;
	struct state state = node->state;
	int word = tracer->isa->word;

	node->length = instruction.length;
	node->is_call = instruction.action == X86_CALL;
	switch (instruction.action) {
	case X86_RETURN:
		if (state.depth == word)
			tracer->borne_out = true;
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
		if (!call_returns(tracer, next))
			return;
		break;
	default:
		apply(&state, &instruction, word);
	}
	if (state.depth < word && !state.frame) {
		/* V8 takes its return address off the stack to drop arguments, and that is all. */
		if (instruction.action != X86_POP || !tracer->borne_out)
			tracer->contradicted = true;
	} else if (next < tracer->size) {
		reach(tracer, next, state);
	}
}

static bool try_supposition(struct tracer *tracer, u32 offset, bool evident)
{
	tracer->first_node = tracer->nodes.count;
	tracer->pending.count = 0;
	tracer->borne_out = evident;
	tracer->contradicted = false;
	tracer->passed_call = false;
	reach(tracer, offset, (struct state){ .depth = tracer->isa->word });
	while (tracer->pending.count && !tracer->contradicted && tracer->steps_left) {
		tracer->steps_left--;
		visit(tracer, &tracer->nodes.items[tracer->pending.items[--tracer->pending.count]]);
	}
	if (tracer->borne_out && !tracer->contradicted && !tracer->pending.count)
		return true;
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

static struct stackwell_rule rule_of(const struct tracer *tracer, const struct state *state)
{
	const struct isa *isa = tracer->isa;
	struct stackwell_rule rule = {
		.kind = STACKWELL_RULE_OFFSET,
		.cfa_register = state->frame ? isa->fp : isa->sp,
		.cfa_offset = state->frame ? state->frame : state->depth,
		.saved[STACKWELL_TRACKED_RA] = STACKWELL_SAVED_AT_CFA,
		.where[STACKWELL_TRACKED_RA] = -isa->word,
	};

	for (int i = 0; i < NR_SLOTS; i++) {
		int which = i == SLOT_BP ? STACKWELL_TRACKED_FP : STACKWELL_TRACKED_AUX;

		if (state->slot[i] == LOST) {
			rule.saved[which] = STACKWELL_SAVED_NOWHERE;
		} else if (state->slot[i] != UNCHANGED) {
			rule.saved[which] = STACKWELL_SAVED_AT_CFA;
			rule.where[which] = -state->slot[i];
		}
	}
	return rule;
}

/* Whether the calls that were found, and there are many, are all made from within a frame. */
static bool keeps_frame_pointers(const struct tracer *tracer)
{
	const u32 enough_calls = 100;
	u32 calls = 0, frameless = 0;

	for (size_t i = 0; i < tracer->nodes.count; i++) {
		const struct node *node = &tracer->nodes.items[i];

		calls += node->is_call;
		frameless += node->is_call && !is_in_frame(tracer, &node->state);
	}
	return calls >= enough_calls && frameless <= calls / enough_calls;
}

void x86_trace_paint(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	struct tracer tracer = {
		.isa = isa,
		.bytes = gap->bytes,
		.size = gap->end - gap->start,
		.address = gap->start,
		.steps_left = STEPS_PER_BYTE * (gap->end - gap->start),
	};
	u32 first = skip_padding(&tracer, 0);

	if (first == tracer.size)
		return;
	tracer.node_at = xcalloc(tracer.size, sizeof(*tracer.node_at));
	find_functions(&tracer, first);

	/* What only a jump table leads to has not been found. */
	if (keeps_frame_pointers(&tracer))
		canvas_paint_kind(canvas, gap->start, gap->end,
				  STACKWELL_RULE_CALLER_FRAME_POINTER);
	for (size_t i = 0; i < tracer.nodes.count; i++) {
		const struct node *node = &tracer.nodes.items[i];
		struct stackwell_rule rule = rule_of(&tracer, &node->state);
		u64 start = gap->start + node->offset;

		canvas_paint(canvas, start, start + node->length, &rule);
	}
	free(tracer.node_at);
	vector_free(&tracer.nodes);
	vector_free(&tracer.pending);
}
