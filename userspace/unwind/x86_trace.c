// SPDX-License-Identifier: GPL-2.0
/*
 * Where functions begin is not known. So a likely place is supposed to be a beginning, and every
 * path from it is followed, keeping count of the stack. The result stands only if the code bears
 * it out: a path returns with just the return address left, sets up a frame pointer, or makes a
 * call with the stack aligned, and no path contradicts that. What an indirect jump may lead to is
 * supposed in the same way.
 */
#include "unwind/x86_trace.h"

#include <string.h>

#include "base/map.h"
#include "unwind/x86_state.h"

#define FUNCTION_ALIGNMENT 16
/* Suppositions that fail go over the same code again. This bounds that, per byte. */
#define STEPS_PER_BYTE 8
#define MAX_BLAMED_CALLS 8
/* Of a function that only passes its arguments on, by a jump. */
#define MAX_FORWARDER_INSTRUCTIONS 12
#define DIRECT_CALL 0xe8
#define CALL_ALIGNMENT 16

/* What other instructions do with an address. */
#define CALLED 1
#define LOADED 2

/* On the first path that came to an instruction: the offsets after its latest calls, or 0. */
struct suspects {
	u32 any;
	u32 padded; /* nops come after it, as between functions */
};

struct node {
	u32 offset;
	u8 length;
	bool is_call;
	bool is_dispatch;
	bool confirmed;
	struct suspects suspects;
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
	u8 *mentions; /* by offset */
	struct map never_return; /* the offsets of callees, which may lie outside */
	VECTOR(struct node) nodes;

	/* The state of the trace from the place now supposed to be a function's beginning. */
	u32 first_node;
	u32 visiting;
	struct suspects suspects; /* on the path that is being followed */
	VECTOR(u32) pending;
	enum returning_calls returning;
	bool borne_out;
	bool contradicted;
	bool passed_call;
	bool calls_aligned;
	bool calls_misaligned;
	bool follows_call;
	bool is_thunk;
	bool has_used_stack;
	bool gives_up_frame; /* and then jumps */
	struct suspects of_misalignment;
	u32 last_dispatch; /* 1 + the index of a node, or 0 */
	bool is_from_entry; /* and not from an indirect jump's state */
	u32 blamed[MAX_BLAMED_CALLS]; /* suspects that are taken not to return */
	u32 nr_blamed;

	/* The latest indirect jump from within a frame, if the latest function has one. */
	struct x86_state at_dispatch;
	u32 first_of_function; /* a node */
	bool has_dispatch;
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
		*vector_push(&tracer->nodes) = (struct node){ .offset = offset,
							      .suspects = tracer->suspects,
							      .state = state };
		tracer->node_at[offset] = tracer->nodes.count;
		*vector_push(&tracer->pending) = tracer->nodes.count - 1;
		return;
	}
	known = &tracer->nodes.items[--index].state;
	if (!x86_states_agree(known, &state)) {
		tracer->contradicted = true;
		return;
	}
	if (index < tracer->first_node) {
		tracer->contradicted |= !tracer->is_from_entry && index < tracer->first_of_function;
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

static bool is_aligned_for_call(const struct tracer *tracer, const struct x86_state *state)
{
	return tracer->isa->word == 8 && state->depth && state->depth % CALL_ALIGNMENT == 0;
}

/* Whether more is on the stack than at the indirect jump that is supposed to have led here. */
static bool has_arguments_of_case(const struct tracer *tracer, const struct x86_state *state)
{
	return !tracer->is_from_entry && tracer->at_dispatch.depth &&
	       state->depth > tracer->at_dispatch.depth;
}

/* Whether to go on at @next, after a call. */
static bool call_returns(struct tracer *tracer, u32 next, s64 distance, struct x86_state *state)
{
	u32 code = skip_padding(tracer, next);

	tracer->calls_aligned |= is_aligned_for_call(tracer, state);
	if (!tracer->calls_misaligned && state->depth && !is_aligned_for_call(tracer, state)) {
		tracer->calls_misaligned = true;
		tracer->of_misalignment = tracer->suspects;
	}
	if (code == tracer->size || is_prologue(tracer, code) || tracer->mentions[code] & CALLED)
		return false;
	if (distance && map_get(&tracer->never_return, next + distance, 0))
		return false;
	for (u32 i = 0; i < tracer->nr_blamed; i++) {
		if (tracer->blamed[i] == next)
			return false;
	}
	if (learns_address(tracer, next))
		return true;
	/* Running on into the next function from here would end in a return that looks right. */
	state->proves_nothing |= state->depth == tracer->isa->word;
	state->doubtful |= state->proves_nothing || is_aligned(tracer, code) ||
			   has_arguments_of_case(tracer, state);
	tracer->passed_call = true;
	tracer->suspects.any = next;
	tracer->suspects.padded = code != next ? next : tracer->suspects.padded;
	return tracer->returning == ALL_CALLS ||
	       (tracer->returning == LIKELY_CALLS && !state->doubtful);
}

static void jump(struct tracer *tracer, s64 target, const struct x86_state *state)
{
	/* A case that leaves with arguments still on the stack has run on past its last call. */
	if (has_arguments_of_case(tracer, state) && tracer->suspects.any)
		tracer->contradicted = true;
	else if (target >= 0 && target < tracer->size)
		go_on_at(tracer, target, *state, true);
	/* Leaving with stack in use suggests that a path has run on into the next function. */
	else if (tracer->returning == ALL_CALLS && tracer->passed_call && !state->frame &&
		 state->depth != tracer->isa->word)
		tracer->contradicted = true;
}

/* A retpoline calls over this, and then changes or drops the return address. */
static bool is_speculation_trap(const u8 *bytes, size_t size)
{
	static const u8 pause_and_fence[] = { 0xf3, 0x90, 0x0f, 0xae, 0xe8 };

	return size >= sizeof(pause_and_fence) &&
	       !memcmp(bytes, pause_and_fence, sizeof(pause_and_fence));
}

bool x86_is_retpoline(const struct code_bytes *function)
{
	const size_t call = 5;
	size_t size = function->end - function->start;

	return size > call && function->bytes[0] == DIRECT_CALL &&
	       is_speculation_trap(function->bytes + call, size - call);
}

static void note_tail_call(struct tracer *tracer, const struct x86_state *state)
{
	tracer->gives_up_frame |= (state->depth == tracer->isa->word && tracer->has_used_stack) ||
				  (tracer->is_from_entry && x86_state_has_switched_stacks(state));
}

static void visit(struct tracer *tracer, struct node *node)
{
	struct x86_instruction instruction = decode_at(tracer, node->offset);
	u32 next = node->offset + instruction.length;
	struct x86_state state = node->state;
	int word = tracer->isa->word;

	node->length = instruction.length;
	node->is_call = instruction.action == X86_CALL;
	node->is_dispatch = instruction.action == X86_JUMP_INDIRECT && state.depth != word &&
			    !x86_state_has_switched_stacks(&state);
	tracer->suspects = node->suspects;
	tracer->has_used_stack |= state.depth != word;
	switch (instruction.action) {
	case X86_RETURN:
		if (state.depth == word || (tracer->is_thunk && state.depth == 2 * word))
			tracer->borne_out |= !state.proves_nothing;
		else
			tracer->contradicted = true;
		return;
	case X86_JUMP_INDIRECT:
		note_tail_call(tracer, &state);
		tracer->last_dispatch =
			node->is_dispatch ? tracer->visiting + 1 : tracer->last_dispatch;
		return;
	case X86_INVALID:
	case X86_TRAP:
		return;
	case X86_JUMP:
		if ((u64)(next + instruction.value) >= tracer->size)
			note_tail_call(tracer, &state);
		jump(tracer, next + instruction.value, &state);
		return;
	case X86_BRANCH:
		jump(tracer, next + instruction.value, &state);
		break;
	case X86_CALL:
		if (is_speculation_trap(tracer->bytes + next, tracer->size - next)) {
			tracer->is_thunk = true;
			x86_state_apply(&state,
					&(struct x86_instruction){ .action = X86_PUSH,
								   .reg = X86_NO_REGISTER },
					word);
			jump(tracer, next + instruction.value, &state);
			return;
		}
		if (!call_returns(tracer, next,
				  tracer->bytes[node->offset] == DIRECT_CALL ? instruction.value :
									       0,
				  &state))
			return;
		__attribute__((fallthrough));
	default:
		x86_state_apply(&state, &instruction, word);
	}
	if (state.depth ? state.depth < word : !x86_state_finds_frame(&state)) {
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
	/* Had a path run on into a function, that function's calls would not be aligned. */
	return !node->state.doubtful || node->state.depth == tracer->isa->word ||
	       (node->is_call && is_aligned_for_call(tracer, &node->state) &&
		!has_arguments_of_case(tracer, &node->state));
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

static void follow_paths(struct tracer *tracer)
{
	while (tracer->pending.count && !tracer->contradicted && tracer->steps_left) {
		tracer->steps_left--;
		tracer->visiting = tracer->pending.items[--tracer->pending.count];
		visit(tracer, &tracer->nodes.items[tracer->visiting]);
	}
}

/* After a call may come a part of some function that has been moved out of its way. */
static void judge_without_return(struct tracer *tracer, u32 offset)
{
	bool is_short = tracer->nodes.count - tracer->first_node <= MAX_FORWARDER_INSTRUCTIONS;

	if (tracer->calls_misaligned) {
		tracer->contradicted = tracer->calls_aligned;
		tracer->suspects = tracer->of_misalignment;
	} else if (tracer->gives_up_frame) {
		tracer->borne_out = true;
	} else if (tracer->is_from_entry && tracer->calls_aligned) {
		tracer->borne_out = !tracer->follows_call || tracer->mentions[offset];
	} else if (tracer->is_from_entry) {
		tracer->borne_out = is_short && tracer->mentions[offset] & CALLED;
	}
}

static bool try_supposition(struct tracer *tracer, u32 offset, struct x86_state state, bool evident)
{
	tracer->first_node = tracer->nodes.count;
	tracer->pending.count = 0;
	tracer->borne_out = evident;
	tracer->contradicted = false;
	tracer->passed_call = tracer->calls_aligned = tracer->calls_misaligned = false;
	tracer->suspects = (struct suspects){ 0 };
	tracer->last_dispatch = 0;
	tracer->is_thunk = tracer->has_used_stack = tracer->gives_up_frame = false;
	reach(tracer, offset, state);
	follow_paths(tracer);
	/* All of a function's returns may lie behind its jump table, whose first case comes next.
	 */
	if (!tracer->borne_out && tracer->last_dispatch) {
		const struct node *node = &tracer->nodes.items[tracer->last_dispatch - 1];
		u32 first_case = skip_padding(tracer, node->offset + node->length);

		if (first_case < tracer->size)
			reach(tracer, first_case, node->state);
		follow_paths(tracer);
	}
	if (!tracer->borne_out && !tracer->contradicted)
		judge_without_return(tracer, offset);
	if (tracer->borne_out && !tracer->contradicted && !tracer->pending.count) {
		drop_unconfirmed(tracer);
		return true;
	}
	while (tracer->nodes.count > tracer->first_node)
		tracer->node_at[tracer->nodes.items[--tracer->nodes.count].offset] = 0;
	return false;
}

/* A function whose indirect jumps differ in their states gets no more than its paths reach. */
static void note_dispatch(struct tracer *tracer)
{
	bool differ = false;

	if (tracer->is_from_entry) {
		tracer->has_dispatch = false;
		tracer->first_of_function = tracer->first_node;
	}
	for (u32 i = tracer->first_node; i < tracer->nodes.count; i++) {
		const struct node *node = &tracer->nodes.items[i];

		if (!node->is_dispatch)
			continue;
		if (!tracer->has_dispatch)
			tracer->at_dispatch = node->state;
		differ |= node->state.depth != tracer->at_dispatch.depth;
		x86_state_merge(&tracer->at_dispatch, &node->state);
		tracer->has_dispatch = true;
	}
	tracer->has_dispatch &= !differ;
	tracer->at_dispatch.doubtful = tracer->at_dispatch.proves_nothing = false;
}

/*
 * @evident: @state holds at @offset unless the code says otherwise. A contradiction is first blamed
 * on the call before it, and at last on any.
 */
static bool suppose(struct tracer *tracer, u32 offset, struct x86_state state, bool evident)
{
	tracer->returning = ALL_CALLS;
	tracer->nr_blamed = 0;
	tracer->is_from_entry = state.depth == tracer->isa->word;
	while (!try_supposition(tracer, offset, state, evident)) {
		u32 suspect;

		if (!tracer->contradicted || !tracer->passed_call || tracer->returning == NO_CALLS)
			return false;
		suspect = tracer->returning == ALL_CALLS ? tracer->suspects.padded :
							   tracer->suspects.any;
		if (suspect && tracer->nr_blamed < MAX_BLAMED_CALLS)
			tracer->blamed[tracer->nr_blamed++] = suspect;
		else
			tracer->returning++;
	}
	note_dispatch(tracer);
	return true;
}

static void suppose_function_or_case(struct tracer *tracer, u32 offset, bool evident)
{
	const struct x86_state entry = { .depth = tracer->isa->word };

	if (tracer->has_dispatch && !(tracer->mentions[offset] & CALLED) &&
	    suppose(tracer, offset, tracer->at_dispatch, false))
		return;
	suppose(tracer, offset, entry, evident);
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

/* Whether it is "lea reg, [rip + value]". */
static bool loads_address(const u8 *bytes, const struct x86_instruction *instruction)
{
	return instruction->length == 7 && (bytes[0] & 0xfb) == 0x48 && bytes[1] == 0x8d &&
	       (bytes[2] & 0xc7) == 5;
}

/* A callee does not return if some call of it is the last thing before a function. */
static void begin_tracing(struct tracer *tracer)
{
	AUTO_FREE VECTOR(struct {
		u32 next;
		s64 callee;
	}) calls = { 0 };

	tracer->node_at = xcalloc(tracer->size, sizeof(*tracer->node_at));
	tracer->mentions = xcalloc(tracer->size, sizeof(*tracer->mentions));
	for (u32 offset = 0; offset < tracer->size;) {
		struct x86_instruction instruction = decode_at(tracer, offset);
		bool is_direct =
			tracer->bytes[offset] == DIRECT_CALL && instruction.action == X86_CALL;
		bool is_loaded = loads_address(tracer->bytes + offset, &instruction);

		offset += instruction.length;
		if (is_direct)
			*vector_push(&calls) =
				(typeof(*calls.items)){ offset, offset + instruction.value };
		if ((is_direct || is_loaded) && (u64)(offset + instruction.value) < tracer->size)
			tracer->mentions[offset + instruction.value] |= is_direct ? CALLED : LOADED;
	}
	for (size_t i = 0; i < calls.count; i++) {
		u32 after = skip_padding(tracer, calls.items[i].next);

		if (after < tracer->size && tracer->mentions[after] & CALLED)
			*map_slot(&tracer->never_return, calls.items[i].callee, 0) = 1;
	}
}

static void find_functions(struct tracer *tracer, u32 offset)
{
	u8 previous = X86_TRAP;

	while (offset < tracer->size) {
		bool evident = (previous != X86_PUSH && is_prologue(tracer, offset)) ||
			       follows_int3_padding(tracer, offset);
		struct x86_instruction instruction = decode_at(tracer, offset);

		tracer->follows_call = previous == X86_CALL;
		if (!tracer->node_at[offset] && (may_end_function(previous) || evident))
			suppose_function_or_case(tracer, offset, evident);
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
	free(tracer->mentions);
	map_free(&tracer->never_return);
	vector_free(&tracer->nodes);
	vector_free(&tracer->pending);
}

/* Most gaps have only the bytes that nops are made of, and no function is made of those. */
static bool is_only_padding(const struct code_bytes *gap)
{
	static const bool in_nops[256] = {
		[0x00] = 1, [0x0f] = 1, [0x1f] = 1, [0x2e] = 1, [0x40] = 1,
		[0x44] = 1, [0x66] = 1, [0x80] = 1, [0x84] = 1, [0x90] = 1
	};
	u64 size = gap->end - gap->start, offset = 0;

	while (offset < size && in_nops[gap->bytes[offset]])
		offset++;
	return offset == size;
}

/* Boost.Context's "push rbp; jmp rbx" makes a fiber's function return to a call of _exit(). */
static void paint_root_of_fibers(const struct code_bytes *gap, struct canvas *canvas)
{
	static const u8 root[] = { 0x55, 0xff, 0xe3, 0x48, 0x31, 0xff, DIRECT_CALL };
	const u8 *found = memmem(gap->bytes, gap->end - gap->start, root, sizeof(root));
	u64 start = found ? gap->start + (found - gap->bytes) : 0;

	if (found)
		canvas_paint_kind(canvas, start, start + sizeof(root) + sizeof(u32),
				  STACKWELL_RULE_COROUTINE);
}

void x86_trace_paint(const struct isa *isa, const struct code_bytes *gap, struct canvas *canvas)
{
	struct tracer tracer;
	u32 first;

	if (is_only_padding(gap))
		return;
	tracer = tracer_over(isa, gap);
	first = skip_padding(&tracer, 0);
	if (first == tracer.size)
		return;
	begin_tracing(&tracer);
	find_functions(&tracer, first);
	/* Some of what only a jump table leads to may not have been found. */
	if (keeps_frame_pointers(&tracer))
		canvas_paint_kind(canvas, gap->start, gap->end,
				  STACKWELL_RULE_CALLER_FRAME_POINTER);
	paint_and_free(&tracer, canvas);
	paint_root_of_fibers(gap, canvas);
}

/* True of nearly all that have an empty entry, and told in half the time that a trace takes. */
static bool leaves_stack_alone(const struct isa *isa, const struct code_bytes *function)
{
	for (size_t offset = 0, size = function->end - function->start; offset < size;) {
		struct x86_instruction instruction;

		if (isa->word == 8)
			offset += x86_skip_harmless(function->bytes + offset, size - offset);
		if (offset == size)
			break;
		instruction = x86_decode(function->bytes + offset, size - offset, isa->word);
		if (instruction.written & (1 << X86_BX | 1 << X86_SP | 1 << X86_BP) ||
		    instruction.action == X86_INVALID ||
		    (instruction.action >= X86_PUSH && instruction.action <= X86_LEAVE))
			return false;
		offset += instruction.length;
	}
	return true;
}

void x86_trace_correct_entry(const struct isa *isa, const struct code_bytes *function,
			     struct canvas *canvas)
{
	struct tracer tracer;

	if (!x86_is_retpoline(function) && leaves_stack_alone(isa, function))
		return;
	tracer = tracer_over(isa, function);
	begin_tracing(&tracer);
	if (suppose(&tracer, 0, (struct x86_state){ .depth = isa->word }, false) &&
	    tracer.has_dispatch)
		find_functions(&tracer, 0);
	paint_and_free(&tracer, canvas);
}
