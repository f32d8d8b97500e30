// SPDX-License-Identifier: GPL-2.0
#include "unwind/x86_paths.h"

#include <string.h>

#include "unwind/x86_landing.h"

/* Suppositions that fail go over the same code again. This bounds that, per byte. */
#define STEPS_PER_BYTE 8
#define STEPS_OF_CALLEES_PER_BYTE 64
#define SPARE_STEPS_OF_CALLEES 4096
#define MAX_BLAMED_CALLS 8
#define MAX_FIRST_CASES 8
/* Of a function that only passes its arguments on, by a jump. Data soon fails to decode. */
#define MAX_FORWARDER_INSTRUCTIONS 12
#define CALL_ALIGNMENT 16
/* All but bx, sp, bp and r12 to r15; in 32-bit code that is too many, which does no harm. */
#define CHANGED_BY_CALLS 0xfc7

/* A call may never return, and what comes after it is then another function or block. */
enum returning_calls {
	ALL_CALLS,
	LIKELY_CALLS,
	NO_CALLS
};

/* A contradiction is first blamed on the call before it, and at last on any. */
struct supposition {
	u32 offset;
	struct x86_state state;
	enum x86_evidence evidence;
	bool is_entry; /* and not the target of an indirect jump */
	enum returning_calls returning;
	u32 blamed[MAX_BLAMED_CALLS]; /* suspects that are taken not to return */
	u32 nr_blamed;
};

/* One attempt to follow all paths. */
struct trial {
	struct x86_paths *paths;
	const struct x86_code *code;
	const struct supposition *supposed;
	int word;
	u32 first_node;
	u32 visiting;
	struct x86_suspects suspects; /* on the path that is being followed */
	struct x86_suspects of_misalignment;
	u32 last_dispatch; /* 1 + the index of a node, or 0 */
	u32 shared_frame; /* likewise: known code that a path has brought a frame to */
	bool borne_out;
	bool contradicted;
	bool passed_call;
	bool calls_aligned;
	bool calls_misaligned;
	bool forwards; /* by a jump to known code, before it has used the stack */
	bool gives_up_frame; /* and then jumps, or goes on in another stack */
};

static bool is_short(const struct trial *trial)
{
	return trial->paths->nodes.count - trial->first_node <= MAX_FORWARDER_INSTRUCTIONS;
}

/* Notes that the instruction at @offset can be reached in @state. */
static void reach(struct trial *trial, u32 offset, struct x86_state state)
{
	struct x86_paths *paths = trial->paths;
	u32 index = paths->node_at[offset];
	struct x86_state *known;

	if (!index) {
		*vector_push(&paths->nodes) = (struct x86_node){ .offset = offset,
								 .suspects = trial->suspects,
								 .state = state };
		paths->node_at[offset] = paths->nodes.count;
		*vector_push(&paths->pending) = paths->nodes.count - 1;
		return;
	}
	known = &paths->nodes.items[--index].state;
	if (!x86_states_agree(known, &state) && !(known->is_elsewhere && state.is_elsewhere)) {
		trial->contradicted = true;
		return;
	}
	if (index < trial->first_node) {
		trial->contradicted |=
			!trial->supposed->is_entry && index < paths->first_of_function;
		trial->borne_out |= !state.proves_nothing;
		trial->forwards |= !state.was_deeper;
		if (state.depth != trial->word)
			trial->shared_frame = index + 1;
		return;
	}
	if (x86_state_merge(known, &state))
		*vector_push(&paths->pending) = index;
}

static void go_on_at(struct trial *trial, u32 offset, struct x86_state state, bool by_jump)
{
	struct x86_paths *paths = trial->paths;

	reach(trial, offset, state);
	paths->nodes.items[trial->visiting].successors[by_jump] = paths->node_at[offset];
}

/* 32-bit code calls a function to learn its own address, and at once adds to that. */
static bool learns_address(const struct x86_code *code, u32 next)
{
	return code->isa->word == 4 && (code->bytes[next] == 0x81 || code->bytes[next] == 0x05) &&
	       x86_code_at(code, next).action == X86_OTHER;
}

static bool is_aligned_for_call(const struct trial *trial, const struct x86_state *state)
{
	return trial->word == 8 && state->depth && state->depth % CALL_ALIGNMENT == 0;
}

/* Whether more is on the stack than at the indirect jump that is supposed to have led here. */
static bool has_arguments_of_case(const struct trial *trial, const struct x86_state *state)
{
	const struct supposition *supposed = trial->supposed;

	return !supposed->is_entry && supposed->state.depth && state->depth > supposed->state.depth;
}

static bool is_blamed(const struct supposition *supposed, u32 next)
{
	for (u32 i = 0; i < supposed->nr_blamed; i++) {
		if (supposed->blamed[i] == next)
			return true;
	}
	return false;
}

static void note_alignment(struct trial *trial, const struct x86_state *state)
{
	trial->calls_aligned |= is_aligned_for_call(trial, state);
	if (!trial->calls_misaligned && state->depth && !is_aligned_for_call(trial, state)) {
		trial->calls_misaligned = true;
		trial->of_misalignment = trial->suspects;
	}
}

/* Of the code at @after, which padding may part from a call that ends at @next. */
static bool may_begin_function(const struct x86_code *code, u32 next, u32 after)
{
	const int longest_opening = 4;

	if (code->mentions[after] & X86_CALLED || x86_code_has_prologue_at(code, after))
		return true;
	if (!x86_code_is_aligned(code, after))
		return false;
	if (after != next)
		return true;
	for (int i = 0; i < longest_opening && next < code->size; i++) {
		struct x86_instruction instruction = x86_code_at(code, next);

		if (instruction.action == X86_PUSH ||
		    (instruction.action == X86_ADD_TO_SP && instruction.value < 0))
			return true;
		next += instruction.length;
	}
	return false;
}

/* Whether to go on at @next, after a call. Only a direct one has a @distance. */
static bool call_returns(struct trial *trial, u32 next, s64 distance, struct x86_state *state)
{
	const struct supposition *supposed = trial->supposed;
	const struct x86_code *code = trial->code;
	u32 after = x86_code_skip_padding(code, next);
	bool is_frameless = state->depth == trial->word;
	bool is_safe;

	note_alignment(trial, state);
	if (after == code->size || is_blamed(supposed, next))
		return false;
	/* Compilers know of callees that only seem to return, but never call without a frame. */
	is_safe = distance && (is_frameless || !may_begin_function(code, next, after)) &&
		  x86_callee_returns(&trial->paths->callees, code->address + next + distance);
	if (!is_safe &&
	    (x86_code_has_prologue_at(code, after) || code->mentions[after] & X86_CALLED))
		return false;
	if (distance && !is_safe && map_get(&code->ends_functions, next + distance, 0))
		return false;
	if (learns_address(code, next))
		return true;
	/* Running on into the next function from here would end in a return that looks right. */
	if (!is_safe) {
		state->proves_nothing |= is_frameless;
		state->doubtful |= state->proves_nothing || x86_code_is_aligned(code, after) ||
				   has_arguments_of_case(trial, state);
	}
	trial->passed_call = true;
	trial->suspects.any = next;
	trial->suspects.padded = after != next ? next : trial->suspects.padded;
	return supposed->returning == ALL_CALLS ||
	       (supposed->returning == LIKELY_CALLS && !state->doubtful);
}

static void jump(struct trial *trial, s64 target, const struct x86_state *state)
{
	/* A case that leaves with arguments still on the stack has run on past its last call. */
	if (has_arguments_of_case(trial, state) && trial->suspects.any)
		trial->contradicted = true;
	else if (target >= 0 && target < trial->code->size)
		go_on_at(trial, target, *state, true);
	/* Leaving with stack in use suggests that a path has run on into the next function. */
	else if (trial->supposed->returning == ALL_CALLS && trial->passed_call && !state->frame &&
		 state->depth != trial->word && !state->is_elsewhere)
		trial->contradicted = true;
}

/* Whether it looks like a switch of coroutines, and not like half an epilogue. */
static bool has_switched_stacks(const struct trial *trial, const struct x86_state *state)
{
	return state->is_elsewhere && trial->supposed->is_entry && !state->frame &&
	       state->slot[SLOT_BP] > 0 && state->slot[SLOT_BX] > 0;
}

/* At an indirect jump: longjmp() loads all registers, and saves none. */
static bool is_long_jump(const struct trial *trial, const struct x86_state *state)
{
	return state->is_elsewhere && trial->supposed->is_entry && is_short(trial) &&
	       state->slot[SLOT_BP] == SLOT_LOST && state->slot[SLOT_BX] == SLOT_LOST;
}

static void note_tail_call(struct trial *trial, const struct x86_state *state)
{
	trial->gives_up_frame |= (state->depth == trial->word && state->was_deeper) ||
				 has_switched_stacks(trial, state);
}

static bool find_landing(const struct x86_paths *paths, u32 offset, struct stackwell_rule *rule)
{
	return x86_landing_rule(paths->code.isa, paths->callees.region,
				paths->code.address + offset, rule);
}

/* Whether a path may go on at @next in @state, which has no way to the frame. */
static bool may_be_lost(const struct trial *trial, u32 next, const struct x86_state *state)
{
	struct stackwell_rule rule;

	return state->is_elsewhere && (trial->supposed->evidence == X86_CERTAIN ||
				       find_landing(trial->paths, next, &rule));
}

/* At an indirect jump, which would be a tail call if another function began at @next. */
static bool is_frameless_dispatch(const struct trial *trial, u32 next,
				  const struct x86_state *state)
{
	const struct x86_code *code = trial->code;

	return trial->supposed->is_entry && !state->was_deeper && !state->proves_nothing &&
	       x86_code_is_aligned(code, trial->supposed->offset) &&
	       !x86_code_is_aligned(code, x86_code_skip_padding(code, next));
}

/* Returns whether the path goes on at @next. */
static bool follow_flow(struct trial *trial, const struct x86_node *node,
			const struct x86_instruction *instruction, struct x86_state *state)
{
	u32 next = node->offset + instruction->length;
	bool is_direct = trial->code->bytes[node->offset] == X86_DIRECT_CALL;

	switch (instruction->action) {
	case X86_RETURN:
		if (state->depth == trial->word)
			trial->borne_out |= !state->proves_nothing;
		else if (state->is_elsewhere)
			trial->gives_up_frame |= has_switched_stacks(trial, state);
		else
			trial->contradicted = true;
		return false;
	case X86_JUMP_INDIRECT:
		note_tail_call(trial, state);
		trial->gives_up_frame |= is_long_jump(trial, state);
		if (node->is_dispatch || is_frameless_dispatch(trial, next, state))
			trial->last_dispatch = trial->visiting + 1;
		return false;
	case X86_INVALID:
		trial->contradicted |= trial->supposed->evidence == X86_DOUBTFUL;
		return false;
	case X86_TRAP:
		return false;
	case X86_JUMP:
		if ((u64)(next + instruction->value) >= trial->code->size)
			note_tail_call(trial, state);
		jump(trial, next + instruction->value, state);
		return false;
	case X86_BRANCH:
		jump(trial, next + instruction->value, state);
		return true;
	case X86_CALL:
		return call_returns(trial, next, is_direct ? instruction->value : 0, state);
	default:
		return true;
	}
}

/*
 * Code that has aligned its stack may keep the old pointer in any register that its callee spares.
 */
static u32 changed_by_call(const struct trial *trial, struct x86_node *node, s64 callee)
{
	u32 changed = CHANGED_BY_CALLS;

	node->keeps_base = false;
	if (node->state.depth || trial->code->bytes[node->offset] != X86_DIRECT_CALL)
		return changed;
	node->keeps_base = true;
	for (int reg = 0; reg < X86_REGISTERS; reg++) {
		if (!node->state.points[reg] || reg == X86_BX || reg == X86_BP)
			continue;
		if (x86_callee_keeps(&trial->paths->callees, trial->code->address + callee, reg))
			changed &= ~(1U << reg);
		else
			node->keeps_base = false;
	}
	return changed;
}

static void visit(struct trial *trial, struct x86_node *node)
{
	struct x86_instruction instruction = x86_code_at(trial->code, node->offset);
	u32 next = node->offset + instruction.length;
	struct x86_state state = node->state;

	node->length = instruction.length;
	node->is_call = instruction.action == X86_CALL;
	node->is_dispatch = instruction.action == X86_JUMP_INDIRECT && state.depth != trial->word &&
			    !has_switched_stacks(trial, &state) && x86_state_finds_frame(&state);
	trial->suspects = node->suspects;
	state.was_deeper |= state.depth != trial->word;
	if (!follow_flow(trial, node, &instruction, &state))
		return;
	if (instruction.action == X86_CALL)
		instruction.written = changed_by_call(trial, node, next + instruction.value);
	x86_state_apply(&state, &instruction, trial->word);
	trial->paths->may_leave_stack |= state.is_elsewhere;
	if (state.depth ? state.depth < trial->word :
			  !x86_state_finds_frame(&state) && !may_be_lost(trial, next, &state)) {
		/* V8 takes its return address off the stack to drop arguments, and that is all. */
		if (instruction.action != X86_POP || !trial->borne_out)
			trial->contradicted = true;
	} else if (next < trial->code->size) {
		go_on_at(trial, next, state, false);
	}
}

static bool is_confirmed(const struct trial *trial, const struct x86_node *node)
{
	const struct x86_node *nodes = trial->paths->nodes.items;

	for (size_t i = 0; i < ARRAY_SIZE(node->successors); i++) {
		if (node->successors[i] && nodes[node->successors[i] - 1].confirmed)
			return true;
	}
	/* Had a path run on into a function, that function's calls would not be aligned. */
	return !node->state.doubtful || node->state.depth == trial->word ||
	       trial->supposed->evidence == X86_CERTAIN ||
	       (node->is_call && is_aligned_for_call(trial, &node->state) &&
		!has_arguments_of_case(trial, &node->state));
}

/* Doubtful code is kept only if it leads back to other code, or gives up the whole frame. */
static void drop_unconfirmed(struct trial *trial)
{
	struct x86_paths *paths = trial->paths;
	struct x86_node *first = &paths->nodes.items[trial->first_node];
	struct x86_node *end = paths->nodes.items + paths->nodes.count;
	bool changed = true;

	for (int pass = 0; changed && pass < STEPS_PER_BYTE; pass++) {
		changed = false;
		for (struct x86_node *node = end; node > first; node--) {
			if (!node[-1].confirmed && is_confirmed(trial, node - 1))
				changed = node[-1].confirmed = true;
		}
	}
	for (struct x86_node *node = first; node < end; node++) {
		if (!node->confirmed) {
			paths->node_at[node->offset] = 0;
			*node = (struct x86_node){ 0 };
		}
	}
}

static void follow_paths(struct trial *trial)
{
	struct x86_paths *paths = trial->paths;

	while (paths->pending.count && !trial->contradicted && paths->steps_left) {
		paths->steps_left--;
		trial->visiting = paths->pending.items[--paths->pending.count];
		visit(trial, &paths->nodes.items[trial->visiting]);
	}
}

/* All of a function's returns may lie behind its jump table, whose first case comes next. */
static void follow_first_case(struct trial *trial)
{
	const struct x86_node *node = &trial->paths->nodes.items[trial->last_dispatch - 1];
	u32 first_case = x86_code_skip_padding(trial->code, node->offset + node->length);

	trial->last_dispatch = 0;
	if (first_case < trial->code->size)
		reach(trial, first_case, node->state);
	follow_paths(trial);
}

static void judge_without_return(struct trial *trial)
{
	const struct supposition *supposed = trial->supposed;
	bool is_one_jump = trial->paths->nodes.count == trial->first_node + 1;
	u8 mentions = trial->code->mentions[supposed->offset];

	if (trial->calls_misaligned) {
		trial->contradicted = trial->calls_aligned;
		trial->suspects = trial->of_misalignment;
	} else if (trial->gives_up_frame) {
		trial->borne_out = true;
	} else if (supposed->is_entry && trial->calls_aligned) {
		trial->borne_out = supposed->evidence != X86_UNLIKELY || mentions;
	} else if (supposed->is_entry && is_short(trial)) {
		/*
		 * A loaded address may also be a label, which a jump from within a frame goes to.
		 */
		trial->borne_out = mentions && (is_one_jump || !trial->paths->has_dispatch) &&
				   x86_code_is_aligned(trial->code, supposed->offset);
	}
}

static bool run_trial(struct trial *trial)
{
	const struct supposition *supposed = trial->supposed;
	struct x86_paths *paths = trial->paths;

	paths->pending.count = 0;
	reach(trial, supposed->offset, supposed->state);
	follow_paths(trial);
	for (int i = 0; i < MAX_FIRST_CASES && !trial->borne_out && trial->last_dispatch; i++)
		follow_first_case(trial);
	if (supposed->evidence == X86_DOUBTFUL)
		trial->borne_out &= !is_short(trial);
	else if (!trial->borne_out && !trial->contradicted)
		judge_without_return(trial);
	trial->borne_out |= supposed->evidence == X86_MENTIONED;
	if (trial->borne_out && !trial->contradicted && !paths->pending.count) {
		drop_unconfirmed(trial);
		return true;
	}
	while (paths->nodes.count > trial->first_node)
		paths->node_at[paths->nodes.items[--paths->nodes.count].offset] = 0;
	return false;
}

/* A function whose indirect jumps differ in their states gets no more than its paths reach. */
static void note_dispatch(const struct trial *trial)
{
	struct x86_paths *paths = trial->paths;
	bool differ = false;

	if (trial->supposed->is_entry && !trial->forwards) {
		paths->has_dispatch = false;
		paths->first_of_function = trial->first_node;
	}
	for (u32 i = trial->first_node; i < paths->nodes.count; i++) {
		const struct x86_node *node = &paths->nodes.items[i];

		if (!node->is_dispatch)
			continue;
		if (!paths->has_dispatch)
			paths->at_dispatch = node->state;
		differ |= node->state.depth != paths->at_dispatch.depth;
		x86_state_merge(&paths->at_dispatch, &node->state);
		paths->has_dispatch = true;
	}
	/* Functions that share their ends may share an indirect jump, and each have cases. */
	if (!paths->has_dispatch && trial->supposed->is_entry && trial->shared_frame) {
		paths->at_dispatch = paths->nodes.items[trial->shared_frame - 1].state;
		paths->first_of_function = 0;
		paths->has_dispatch = true;
	}
	paths->has_dispatch &= !differ;
	paths->at_dispatch.doubtful = paths->at_dispatch.proves_nothing = false;
}

static bool suppose(struct x86_paths *paths, struct supposition supposed)
{
	for (;;) {
		struct trial trial = {
			.paths = paths,
			.code = &paths->code,
			.supposed = &supposed,
			.word = paths->code.isa->word,
			.first_node = paths->nodes.count,
			.borne_out = supposed.evidence >= X86_EVIDENT,
		};
		u32 suspect;

		if (run_trial(&trial)) {
			note_dispatch(&trial);
			return true;
		}
		if (!trial.contradicted || !trial.passed_call || supposed.returning == NO_CALLS)
			return false;
		suspect = supposed.returning == ALL_CALLS ? trial.suspects.padded :
							    trial.suspects.any;
		if (suspect && supposed.nr_blamed < MAX_BLAMED_CALLS)
			supposed.blamed[supposed.nr_blamed++] = suspect;
		else
			supposed.returning++;
	}
}

bool x86_paths_suppose_entry(struct x86_paths *paths, u32 offset, enum x86_evidence evidence)
{
	return suppose(paths, (struct supposition){ .offset = offset,
						    .state.depth = paths->code.isa->word,
						    .evidence = evidence,
						    .is_entry = true });
}

bool x86_paths_suppose_case(struct x86_paths *paths, u32 offset, enum x86_evidence evidence)
{
	return paths->has_dispatch &&
	       suppose(paths, (struct supposition){ .offset = offset,
						    .state = paths->at_dispatch,
						    .evidence = evidence });
}

void x86_paths_init(struct x86_paths *paths, const struct isa *isa, const struct code_bytes *code,
		    const struct code_bytes *region)
{
	u64 size = code->end - code->start;

	*paths = (struct x86_paths){
		.callees = { .isa = isa,
			     .region = region,
			     .steps_left = size + MIN(size * STEPS_OF_CALLEES_PER_BYTE,
						      SPARE_STEPS_OF_CALLEES) },
		.steps_left = STEPS_PER_BYTE * size,
		.node_at = xcalloc(size, sizeof(*paths->node_at)),
	};
	x86_code_init(&paths->code, isa, code);
}

void x86_paths_deinit(struct x86_paths *paths)
{
	x86_code_deinit(&paths->code);
	x86_callees_deinit(&paths->callees);
	free(paths->node_at);
	vector_free(&paths->nodes);
	vector_free(&paths->pending);
}

struct stackwell_rule x86_paths_rule(const struct x86_paths *paths, const struct x86_node *node)
{
	struct stackwell_rule rule = x86_state_rule(&node->state, paths->code.isa), landing;

	if (rule.kind == STACKWELL_RULE_UNSUPPORTED && node->state.is_elsewhere)
		find_landing(paths, node->offset, &rule);
	/* longjmp() may give up its caller's frame pointer before it gives up the stack. */
	else if (paths->may_leave_stack && node->state.slot[SLOT_BP] == SLOT_LOST &&
		 find_landing(paths, node->offset, &landing) &&
		 landing.cfa_register != paths->code.isa->sp)
		return landing;
	if (node->keeps_base && rule.kind == STACKWELL_RULE_OFFSET &&
	    !isa_tracks(paths->code.isa, rule.cfa_register))
		rule.kind = STACKWELL_RULE_KEPT_REGISTER;
	return rule;
}

void x86_paths_paint(const struct x86_paths *paths, struct canvas *canvas)
{
	struct stackwell_rule run_rule = { 0 };
	u64 run_start = 0, run_end = 0;

	/* Neighbours with one rule are painted together. */
	for (size_t i = 0; i < paths->nodes.count; i++) {
		const struct x86_node *node = &paths->nodes.items[i];
		struct stackwell_rule rule = x86_paths_rule(paths, node);
		u64 start = paths->code.address + node->offset;

		if (start != run_end || memcmp(&rule, &run_rule, sizeof(rule)) != 0) {
			canvas_paint(canvas, run_start, run_end, &run_rule);
			run_rule = rule;
			run_start = start;
		}
		run_end = start + node->length;
	}
	canvas_paint(canvas, run_start, run_end, &run_rule);
}
