/* SPDX-License-Identifier: GPL-2.0 */
/* The step from a runtime's generated code, by its recipe, which may name the frame too. */
#ifndef STACKWELL_CODE_STEP_H
#define STACKWELL_CODE_STEP_H

#include <stackwell/objects.h>

/* What a frame costs of the budget if no operation is run for it. */
#define OPS_PER_FIXED_FRAME 4

/* Runs ENTRY_CODE. Sets *@caller, unless it returns an end. */
static inline int code_step_run(struct thread_runtime *runtime, struct unwinder *unwinder,
				const struct frame *frame, u64 note, struct frame *caller)
{
	struct evaluator *evaluator = &runtime->evaluator;
	bool is_interrupted = frame->flags & FRAME_INTERRUPTED;
	int result = runtime_head(runtime, frame);
	u64 r[STACKWELL_RECIPE_REGISTERS];

	evaluator->log = &unwinder->memory;
	evaluator->nr_emitted = 0;
	if (result != WALK_GOES_ON) {
		evaluator->has_tried_in_vain = true;
		return result;
	}
	runtime_set_registers(runtime, r, frame);
	r[7] = runtime->head.pc;
	r[8] = runtime->head.sp;
	r[9] = runtime->head.fp;
	r[10] = runtime->head.aux;
	r[11] = is_interrupted;
	r[12] = note;
	evaluator->registers = is_interrupted ? unwinder->registers : NULL;
	result = recipe_run(evaluator, STACKWELL_ENTRY_CODE, r);
	evaluator->registers = NULL;
	*caller = (struct frame){ r[1], r[2], r[3], r[4],
				  (frame->flags & FRAME_KNOWS_FP) | (r[4] ? FRAME_KNOWS_AUX : 0) };
	return result;
}

static inline int code_step_over(struct evaluator *evaluator, const struct frame *frame, u32 bytes,
				 struct frame *caller)
{
	*caller = (struct frame){ .sp = frame->sp + bytes, .flags = FRAME_KNOWS_FP };
	evaluator->ops_left -= OPS_PER_FIXED_FRAME;
	return recipe_load(evaluator, caller->sp - CELL_BYTES, CELL_BYTES, &caller->pc) &&
			       recipe_load(evaluator, caller->sp - 2 * CELL_BYTES, CELL_BYTES,
					   &caller->fp) ?
		       WALK_GOES_ON :
		       STACKWELL_END_UNREADABLE;
}

/* Makes *@word the object's. Returns false if a later walk has to ask for its description. */
static inline bool code_step_name(struct thread_runtime *runtime,
				  const struct runtime_object *object, bool is_new, u64 position,
				  u64 *word)
{
	u64 key = object->finding.key;
	u16 *place;

	*word = frame_word_described(key, position);
	if (!is_new || likely(described_has(runtime->described, key)))
		return true;
	place = &runtime->pending_places[cache_place(key, PENDING_PLACES)];
	if (*place < runtime->nr_pending &&
	    runtime->pending[*place % MAX_PENDING].finding.key == key)
		return true;
	if (runtime->nr_pending == MAX_PENDING)
		return false;
	*place = runtime->nr_pending;
	runtime->pending[runtime->nr_pending++] = *object;
	return true;
}

/* As code_step_run(), for a recipe that names the frame. */
static inline int code_step_and_name(struct thread_runtime *runtime, struct unwinder *unwinder,
				     const struct frame *frame, struct frame *caller, u64 *word)
{
	bool is_return = !(frame->flags & FRAME_INTERRUPTED), is_new;
	struct runtime_object object = {
		{ frame->pc, is_return ? STACKWELL_SITE_RETURN : STACKWELL_SITE_INTERRUPTED }, { 0 }
	};
	struct evaluator *evaluator = &runtime->evaluator;
	u64 position = 0;
	int result;

	if (*word & STACKWELL_FRAME_IN_RUNTIME)
		object.words[1] |= *word % RUNTIME_OFFSETS << STACKWELL_SITE_OFFSET_SHIFT;
	result = object_identify(runtime, &object, &is_new);
	if (result != WALK_GOES_ON)
		return result;
	evaluator->nr_emitted = 0;
	if (object.finding.frame_bytes && is_return)
		result = code_step_over(evaluator, frame, object.finding.frame_bytes, caller);
	else
		result = code_step_run(runtime, unwinder, frame, object.finding.note, caller);
	if (evaluator->nr_emitted) {
		const struct emitted *emitted = evaluator->emitted;
		int found;

		if (!(emitted->object[0] | emitted->object[1]))
			return result;
		object = (struct runtime_object){ { emitted->object[0], emitted->object[1] },
						  { 0 } };
		position = emitted->position;
		found = object_identify(runtime, &object, &is_new);
		/* These two would leave a step that the recipe has made to the frame pointer. */
		if (found == STACKWELL_END_ABSENT || found == STACKWELL_END_WHOLE)
			return STACKWELL_END_RUNTIME_CHANGING;
		if (found != WALK_GOES_ON)
			return found;
	} else {
		/* It may have come up before as a frame that was then named otherwise. */
		is_new |= !object.finding.frame_bytes;
	}
	evaluator->has_tried_in_vain |= !code_step_name(runtime, &object, is_new, position, word);
	return result;
}

/*
 * As step(), for RULE_BY_RECIPE. It may change the frame's @word. Clears *@repeatable if the log
 * does not vouch for the result.
 */
OUT_OF_LINE int code_step(const struct isa *isa, struct thread_runtime *runtime,
			  struct unwinder *unwinder, struct frame *frame, u64 *word,
			  bool *repeatable)
{
	struct evaluator *evaluator = &runtime->evaluator;
	struct frame caller = { 0 };
	int result;

	if (!frame_knows_sp(isa, frame))
		return STACKWELL_END_UNKNOWN_REGISTER;
	evaluator->log = &unwinder->memory;
	evaluator->has_tried_in_vain = false;
	if (runtime_names_code(runtime))
		result = code_step_and_name(runtime, unwinder, frame, &caller, word);
	else
		result = code_step_run(runtime, unwinder, frame, 0, &caller);
	*repeatable &= !evaluator->has_tried_in_vain;
	unwinder->memory.block = unwinder->memory.cell_address = NO_ADDRESS;
	switch (result) {
	case WALK_GOES_ON:
		/* With a link register, an interrupted function may have taken no stack. */
		if (!step_makes_progress(isa, frame, caller.sp))
			return STACKWELL_END_BAD_FRAME;
		if (isa->link != NO_REGISTER)
			caller.pc &= unwinder->registers->address_mask;
		*frame = caller;
		return result;
	case STACKWELL_END_ABSENT:
	case STACKWELL_END_WHOLE:
		return step_by_frame_pointer(isa, unwinder, frame, false);
	case STACKWELL_END_UNREADABLE:
	case STACKWELL_END_TIME_LIMIT:
	case STACKWELL_END_NO_UNWIND_INFO:
	case STACKWELL_END_ON_HEAP:
		return result;
	default:
		/* Other ends would mean more to the walk's caller than a recipe can vouch for. */
		return STACKWELL_END_RUNTIME_CHANGING;
	}
}

#endif
