/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk of a runtime's own frames. It fills a struct walk as the native one does, with two words
 * for each frame, so that memos and deltas serve both. A recipe's state stands for a struct frame.
 */
#ifndef STACKWELL_RUNTIME_WALK_H
#define STACKWELL_RUNTIME_WALK_H

#include <stackwell/walk.h>

#define CHECKPOINT_PLACES 1024

struct runtime_walk {
	struct thread_runtime *runtime;
	/* By a hash of their state, guesses at the memo's checkpoints. Any content will do. */
	u32 places[CHECKPOINT_PLACES];
};

/* A runtime's frames are in no order of address, so a checkpoint is found by its hash. */
static inline bool runtime_join(struct runtime_walk *run, struct walk *walk,
				const struct frame *state, u32 nr_words, u32 max_words)
{
	u32 index = run->places[cache_place(state->pc, CHECKPOINT_PLACES)];
	const struct checkpoint *checkpoint;

	if (index >= walk->candidates)
		return false;
	checkpoint = &walk->memo->checkpoints[index];
	if (!frames_are_equal(&checkpoint->frame, state))
		return false;
	if (nr_words + checkpoint->words > max_words ||
	    checkpoint->cells > walk->max_checked_cells) {
		walk->candidates = 0;
		return false;
	}
	if (!walk->checked)
		walk->unchanged_cells =
			identities_check_memo(run->runtime->identities, walk->memo,
					      walk->unwinder.memory.env, checkpoint->cells);
	walk->checked = true;
	if (checkpoint->cells <= walk->unchanged_cells)
		walk->joined = checkpoint;
	return walk->joined;
}

static inline int runtime_add_emitted(struct runtime_walk *run, struct walk *walk, u32 max_words)
{
	const struct evaluator *evaluator = &run->runtime->evaluator;

	for (u32 i = 0, count = evaluator->nr_emitted; i < count; i++) {
		const struct emitted *emitted = &evaluator->emitted[i];
		struct runtime_object object = { { emitted->object[0], emitted->object[1] },
						 { 0 } };
		int result = WALK_GOES_ON;
		bool is_new = false;

		if (walk->nr_words == max_words)
			return STACKWELL_END_MAX_STACK;
		if (walk->nr_words / RUNTIME_FRAME_WORDS == walk->max_steps)
			return STACKWELL_END_TIME_LIMIT;
		if (emitted->object[0] | emitted->object[1])
			result = object_identify(run->runtime, &object, &is_new);
		if (result != WALK_GOES_ON)
			return result;
		if (is_new && unlikely(!described_has(run->runtime->described, object.finding.key)))
			walk->repeatable &=
				object_describe(run->runtime, &object, MAX_LEVELS_OF_PARTS);
		walk->words[walk->nr_words++] = emitted->position;
		walk->words[walk->nr_words++] = object.finding.key;
	}
	return WALK_GOES_ON;
}

static inline int runtime_walk_frames(struct runtime_walk *run, struct walk *walk)
{
	u32 max_words = walk->max_frames * RUNTIME_FRAME_WORDS, next_checkpoint = FIRST_CHECKPOINT;
	struct evaluator *evaluator = &run->runtime->evaluator;
	u64 r[STACKWELL_RECIPE_REGISTERS];

	runtime_set_registers(run->runtime, r, &run->runtime->head);
	evaluator->log = &walk->unwinder.memory;
	evaluator->has_tried_in_vain = false;
	for (;;) {
		const struct frame state = { r[1], r[2], r[3], r[4], 0 };
		int result, added;

		if (walk->candidates && runtime_join(run, walk, &state, walk->nr_words, max_words))
			return walk->memo->end;
		if (walk->nr_words >= next_checkpoint) {
			next_checkpoint = walk_checkpoint(walk, &state, walk->nr_words);
			run->runtime->identities->clock++;
		}
		evaluator->nr_emitted = 0;
		result = recipe_run(evaluator, STACKWELL_ENTRY_NEXT, r);
		if (result != WALK_GOES_ON && result != STACKWELL_END_WHOLE)
			return result;
		added = runtime_add_emitted(run, walk, max_words);
		if (added != WALK_GOES_ON || result != WALK_GOES_ON)
			return added != WALK_GOES_ON ? added : result;
	}
}

/*
 * As walk_run(), with an empty log, and room for two words for each of max_frames. @native is the
 * thread's interrupted frame.
 */
OUT_OF_LINE void runtime_walk_run(struct runtime_walk *run, struct walk *walk,
				  const struct frame *native)
{
	int end = runtime_head(run->runtime, native);

	walk->nr_words = walk->nr_markers = walk->nr_checkpoints = 0;
	walk->is_scattered = true;
	walk->joined = NULL;
	walk->repeatable = end == WALK_GOES_ON;
	walk->checked = false;
	walk->candidates = walk->memo ? walk->memo->count.checkpoints : 0;
	for (u32 i = 0; i < walk->candidates; i++)
		run->places[cache_place(walk->memo->checkpoints[i].frame.pc, CHECKPOINT_PLACES)] =
			i;
	identities_begin_walk(run->runtime->identities);
	run->runtime->described->walks_owed -= !!run->runtime->described->walks_owed;
	walk->end = end == WALK_GOES_ON ? runtime_walk_frames(run, walk) : end;
	if (walk->unwinder.memory.log_overflowed || run->runtime->evaluator.has_tried_in_vain ||
	    walk->end != STACKWELL_END_WHOLE)
		walk->repeatable = false;
}

#endif
