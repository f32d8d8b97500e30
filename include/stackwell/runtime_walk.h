/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The walk of a runtime's own frames. It fills a struct walk as the native one does, with two words
 * for each frame, so that memos and deltas serve both. A recipe's state stands for a struct frame.
 */
#ifndef STACKWELL_RUNTIME_WALK_H
#define STACKWELL_RUNTIME_WALK_H

#include <stackwell/identities.h>
#include <stackwell/walk.h>

#define DESCRIBED_KEYS 2048
#define CHECKPOINT_PLACES 1024
/* A page that the kernel is moving or splitting is soon back, but one in swap may never be. */
#define RETRIES_AT_ONCE 32
#define WALKS_PER_RETRY 8

/* The objects that one ring's reader has had descriptions of. Changing @salt forgets them all. */
struct described {
	u64 salt;
	u32 walks_owed; /* for walks that left a description to be tried again */
	u64 last_such_walk;
	u64 keys[DESCRIBED_KEYS];
};

struct runtime_walk {
	struct thread_runtime *runtime;
	u64 image;
	u64 edition; /* identities that were found under another are not used */
	struct identities *identities;
	struct described *described;
	u8 *descriptions; /* where the next segment goes */
	u32 room; /* for those */

	/* By a hash of their state, guesses at the memo's checkpoints. Any content will do. */
	u32 places[CHECKPOINT_PLACES];
};

static inline u32 runtime_hash(u64 value, u32 count)
{
	return (value * 0x9e3779b97f4a7c15ULL >> 32) % count;
}

/* Two places for each, lest two functions that call each other take turns in one. */
static inline u64 *described_places(struct described *described, u64 key)
{
	return &described->keys[2 * runtime_hash(key, DESCRIBED_KEYS / 2)];
}

static inline bool described_has(struct described *described, u64 key)
{
	const u64 *pair = described_places(described, key);

	return pair[0] == key + described->salt || pair[1] == key + described->salt;
}

/* Whether the present @walk may leave what it could not read to a later one. */
static inline bool described_may_retry(struct described *described, u64 walk)
{
	if (described->last_such_walk == walk)
		return true;
	if (described->walks_owed >= RETRIES_AT_ONCE * WALKS_PER_RETRY)
		return false;
	described->last_such_walk = walk;
	described->walks_owed += WALKS_PER_RETRY;
	return true;
}

/* Returns false if a later walk should try again. */
OUT_OF_LINE bool runtime_describe(struct runtime_walk *run, const struct frame *object, u64 key)
{
	struct evaluator *evaluator = &run->runtime->evaluator;
	u64 *pair = described_places(run->described, key);
	u64 walk = run->identities->walk_began_at, tried_in_this_walk = recipe_mix(key, walk);
	struct stackwell_segment segment = { key, 0, STACKWELL_SEGMENT_OBJECT };
	u64 r[STACKWELL_RECIPE_REGISTERS];
	struct memory *log = evaluator->log;
	bool is_left;
	int result;

	if (run->room < sizeof(segment) || pair[0] == tried_in_this_walk ||
	    pair[1] == tried_in_this_walk)
		return false;
	runtime_set_registers(run->runtime, r, object);
	evaluator->log = NULL;
	evaluator->fields = run->descriptions + sizeof(segment);
	evaluator->room = run->room - sizeof(segment);
	evaluator->lacked_room = evaluator->lacked_page = false;
	result = recipe_run(evaluator, STACKWELL_ENTRY_DESCRIBE, r);
	evaluator->has_tried_in_vain = false;
	evaluator->log = log;
	evaluator->room = 0;
	if (evaluator->lacked_room || result == STACKWELL_END_TIME_LIMIT) {
		run->room = 0;
		return false;
	}
	segment.size = evaluator->fields - run->descriptions - sizeof(segment);
	*(struct stackwell_segment *)run->descriptions = segment;
	run->descriptions += sizeof(segment) + segment.size;
	run->room -= sizeof(segment) + segment.size;
	is_left = (evaluator->lacked_page || result == STACKWELL_END_UNREADABLE) &&
		  described_may_retry(run->described, walk);
	pair[1] = pair[0];
	pair[0] = is_left ? tried_in_this_walk : key + run->described->salt;
	return !is_left;
}

/* Asks the recipe. Where there is room for an identity, that takes the cells from the log. */
OUT_OF_LINE int runtime_ask_for_key(struct runtime_walk *run, struct walk *walk,
				    const struct frame *object, u64 *key,
				    struct identity **identity)
{
	struct evaluator *evaluator = &run->runtime->evaluator;
	struct memory *log = &walk->unwinder.memory;
	u64 r[STACKWELL_RECIPE_REGISTERS], tag = *key + run->edition;
	struct identities *known = run->identities;
	struct unplaced *unplaced = &known->unplaced[runtime_hash(tag, NR_UNPLACED)];
	bool had_overflowed = log->log_overflowed;
	struct cell *before = log->cell;
	int result;

	if (unplaced->tag == tag && unplaced->clock == known->clock) {
		*key = unplaced->key;
		return WALK_GOES_ON;
	}
	runtime_set_registers(run->runtime, r, object);
	r[3] = *key;
	log->log_overflowed = false;
	result = recipe_run(evaluator, STACKWELL_ENTRY_IDENTIFY, r);
	*key = r[3] | 1;
	walk->repeatable &= !evaluator->has_tried_in_vain;
	if (result == WALK_GOES_ON && !evaluator->has_tried_in_vain && !log->log_overflowed)
		*identity = identities_add(known, tag, *key, before + 1, log->cell - before);
	log->log_overflowed |= had_overflowed;
	if (*identity)
		log->cell = before;
	else if (result == WALK_GOES_ON)
		*unplaced = (struct unplaced){ tag, *key, known->clock };
	return result;
}

/* Sets *@key, which is odd, and sees to it that the reader has the object's description. */
static inline int runtime_identify_object(struct runtime_walk *run, struct walk *walk,
					  const u64 object[2], u64 *key)
{
	u64 hash = recipe_mix(recipe_mix(run->image, object[0]), object[1]);
	struct memory *log = &walk->unwinder.memory;
	struct identities *known = run->identities;
	struct identity *identity = identities_find(known, hash + run->edition, log->env);

	*key = likely(identity) ? identity->key : hash;
	if (unlikely(!identity)) {
		int result = runtime_ask_for_key(
			run, walk, &(struct frame){ object[0], .sp = object[1] }, key, &identity);

		if (result != WALK_GOES_ON)
			return result;
	}
	if (likely(identity)) {
		if (identity->used_at == known->clock)
			return WALK_GOES_ON;
		identity->used_at = known->clock;
		*memory_next_cell(log) = identity_reference(known, identity);
	}
	if (unlikely(!described_has(run->described, *key)))
		walk->repeatable &=
			runtime_describe(run, &(struct frame){ object[0], .sp = object[1] }, *key);
	return WALK_GOES_ON;
}

/* How many of the memo's first @count cells are unchanged. */
OUT_OF_LINE u32 runtime_check_cells(struct identities *known, const struct memo *memo,
				    struct walk_env *env, u32 count)
{
	const struct cell *cell = memo->cells, *end = cell + count;

	while (cell < end && (cell_is_reference(cell) ? identity_reference_holds(known, cell, env) :
							scattered_cell_holds(env, cell)))
		cell++;
	return cell - memo->cells;
}

/* A runtime's frames are in no order of address, so a checkpoint is found by its hash. */
static inline bool runtime_join(struct runtime_walk *run, struct walk *walk,
				const struct frame *state, u32 nr_words, u32 max_words)
{
	u32 index = run->places[runtime_hash(state->pc, CHECKPOINT_PLACES)];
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
		walk->unchanged_cells = runtime_check_cells(
			run->identities, walk->memo, walk->unwinder.memory.env, checkpoint->cells);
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
		int result = WALK_GOES_ON;
		u64 key = 0;

		if (walk->nr_words == max_words)
			return STACKWELL_END_MAX_STACK;
		if (walk->nr_words / RUNTIME_FRAME_WORDS == walk->max_steps)
			return STACKWELL_END_TIME_LIMIT;
		if (emitted->object[0] | emitted->object[1])
			result = runtime_identify_object(run, walk, emitted->object, &key);
		if (result != WALK_GOES_ON)
			return result;
		walk->words[walk->nr_words++] = emitted->position;
		walk->words[walk->nr_words++] = key;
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
			run->identities->clock++;
		}
		evaluator->nr_emitted = 0;
		result = recipe_run(evaluator, STACKWELL_ENTRY_NEXT, r);
		walk->repeatable &= !evaluator->has_tried_in_vain;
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
		run->places[runtime_hash(walk->memo->checkpoints[i].frame.pc, CHECKPOINT_PLACES)] =
			i;
	identities_begin_walk(run->identities);
	run->described->walks_owed -= !!run->described->walks_owed;
	walk->end = end == WALK_GOES_ON ? runtime_walk_frames(run, walk) : end;
	if (walk->unwinder.memory.log_overflowed || walk->end != STACKWELL_END_WHOLE)
		walk->repeatable = false;
}

#endif
