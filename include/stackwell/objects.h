/* SPDX-License-Identifier: GPL-2.0 */
/* Gives a runtime's objects their keys, and sees to it that the reader has their descriptions. */
#ifndef STACKWELL_OBJECTS_H
#define STACKWELL_OBJECTS_H

#include <stackwell/runtime.h>

/* A page that the kernel is moving or splitting is soon back, but one in swap may never be. */
#define RETRIES_AT_ONCE 32
#define WALKS_PER_RETRY 8
/* As from compiled code to a function that is inlined in it, and on to that function's source. */
#define MAX_LEVELS_OF_PARTS 2

/* Two places for each, lest two functions that call each other take turns in one. */
static inline u64 *described_places(struct described *described, u64 key)
{
	return &described->keys[2 * cache_place(key, DESCRIBED_KEYS / 2)];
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

static inline void object_set_registers(const struct thread_runtime *runtime, u64 *r,
					const struct runtime_object *object)
{
	runtime_set_registers(
		runtime, r,
		&(struct frame){ object->words[0], object->words[1], 0, object->finding.note, 0 });
}

/* Asks the recipe. Where there is room for an identity, that takes the cells from the log. */
OUT_OF_LINE int object_ask_for_key(struct thread_runtime *runtime, struct runtime_object *object,
				   u64 hash, struct identity **identity)
{
	struct evaluator *evaluator = &runtime->evaluator;
	u64 r[STACKWELL_RECIPE_REGISTERS], tag = hash + runtime->scope;
	struct identities *known = runtime->identities;
	struct unplaced *unplaced = &known->unplaced[cache_place(tag, NR_UNPLACED)];
	bool had_tried_in_vain = evaluator->has_tried_in_vain;
	struct memory *log = evaluator->log;
	bool had_overflowed = log->log_overflowed;
	u32 nr_emitted = evaluator->nr_emitted;
	struct cell *before = log->cell;
	int result;

	if (unplaced->tag == tag && unplaced->clock == known->clock) {
		object->finding = unplaced->finding;
		return WALK_GOES_ON;
	}
	object->finding.note = 0;
	object_set_registers(runtime, r, object);
	r[3] = hash;
	log->log_overflowed = evaluator->has_tried_in_vain = false;
	evaluator->forgets_to = before;
	result = recipe_run(evaluator, STACKWELL_ENTRY_IDENTIFY, r);
	evaluator->forgets_to = NULL;
	/* The caller may be going through what it has emitted, and has room for no more. */
	evaluator->nr_emitted = nr_emitted;
	object->finding = (struct finding){ r[3] | 1, r[4], r[7] };
	if (result == WALK_GOES_ON && !evaluator->has_tried_in_vain && !log->log_overflowed)
		*identity = identities_add(known, tag, &object->finding, before + 1,
					   log->cell - before);
	log->log_overflowed |= had_overflowed;
	evaluator->has_tried_in_vain |= had_tried_in_vain;
	if (*identity)
		log->cell = before;
	else if (result == WALK_GOES_ON)
		*unplaced = (struct unplaced){ tag, known->clock, object->finding };
	return result;
}

/*
 * Sets the object's finding, and logs what that depends on. Sets *@is_new unless that has been done
 * since the last checkpoint.
 */
HOT_INLINE int object_identify(struct thread_runtime *runtime, struct runtime_object *object,
			       bool *is_new)
{
	u64 hash = recipe_mix(recipe_mix(runtime->image, object->words[0]), object->words[1]);
	struct memory *log = runtime->evaluator.log;
	struct identities *known = runtime->identities;
	struct identity *identity = identities_find(known, hash + runtime->scope, log->env);

	*is_new = true;
	if (likely(identity)) {
		object->finding =
			(struct finding){ identity->key, identity->note, identity->frame_bytes };
	} else {
		int result = object_ask_for_key(runtime, object, hash, &identity);

		if (result != WALK_GOES_ON || !identity)
			return result;
	}
	*is_new = identity->used_at != known->clock;
	if (*is_new) {
		identity->used_at = known->clock;
		*memory_next_cell(log) = identity_reference(known, identity);
	}
	return WALK_GOES_ON;
}

/* Parts that were cut short end with the object 0, 0, lest they be taken for all. */
static inline void object_mark_missing_parts(struct evaluator *evaluator, u32 first, int result)
{
	if (evaluator->nr_emitted == first ||
	    (result != STACKWELL_END_UNREADABLE && result != STACKWELL_END_UNSUPPORTED_RULE))
		return;
	evaluator->nr_emitted += evaluator->nr_emitted < MAX_EMITTED;
	evaluator->emitted[evaluator->nr_emitted - 1] = (struct emitted){ 0 };
}

/* Writes the object's segment, with room at *@parts for what it has emitted. Returns an end. */
static inline int object_write_segment(struct thread_runtime *runtime,
				       const struct runtime_object *object, u64 **parts)
{
	struct stackwell_segment segment = { object->finding.key, 0, STACKWELL_SEGMENT_OBJECT };
	struct evaluator *evaluator = &runtime->evaluator;
	bool had_tried_in_vain = evaluator->has_tried_in_vain;
	u32 first = evaluator->nr_emitted, size;
	u64 r[STACKWELL_RECIPE_REGISTERS];
	struct memory *log = evaluator->log;
	int result;

	object_set_registers(runtime, r, object);
	evaluator->log = NULL;
	evaluator->fields = runtime->descriptions + sizeof(segment);
	evaluator->room = runtime->room - sizeof(segment);
	evaluator->lacked_room = evaluator->lacked_page = false;
	result = recipe_run(evaluator, STACKWELL_ENTRY_DESCRIBE, r);
	object_mark_missing_parts(evaluator, first, result);
	size = (evaluator->nr_emitted - first) * sizeof(u64);
	*parts = size ? recipe_begin_field(
				evaluator,
				(struct stackwell_field){ size, STACKWELL_TAG_OF_PARTS, 0, 0 }) :
			NULL;
	if (*parts)
		recipe_end_field(evaluator, *parts + size / sizeof(u64));
	evaluator->has_tried_in_vain = had_tried_in_vain;
	evaluator->log = log;
	evaluator->room = 0;
	if (evaluator->lacked_room || result == STACKWELL_END_TIME_LIMIT) {
		runtime->room = 0;
		return STACKWELL_END_NO_ROOM;
	}
	segment.size = evaluator->fields - runtime->descriptions - sizeof(segment);
	*(struct stackwell_segment *)runtime->descriptions = segment;
	runtime->descriptions += sizeof(segment) + segment.size;
	runtime->room -= sizeof(segment) + segment.size;
	return evaluator->lacked_page || result == STACKWELL_END_UNREADABLE ?
		       STACKWELL_END_UNREADABLE :
		       STACKWELL_END_WHOLE;
}

/* It recurses @levels deep. Returns false if a later walk should try again. */
/* NOLINTNEXTLINE(misc-no-recursion) */
OUT_OF_LINE bool object_describe(struct thread_runtime *runtime,
				 const struct runtime_object *object, u32 levels)
{
	u64 key = object->finding.key, walk = runtime->identities->walk_began_at, *parts;
	u64 *pair = described_places(runtime->described, key);
	u64 tried_in_this_walk = recipe_mix(key, walk);
	struct evaluator *evaluator = &runtime->evaluator;
	u32 first = evaluator->nr_emitted;
	bool is_done = true;
	int end;

	if (runtime->room < sizeof(struct stackwell_segment) || pair[0] == tried_in_this_walk ||
	    pair[1] == tried_in_this_walk)
		return false;
	end = object_write_segment(runtime, object, &parts);
	for (u32 i = first; end != STACKWELL_END_NO_ROOM && i < evaluator->nr_emitted; i++) {
		const struct emitted *emitted = &evaluator->emitted[i];
		struct runtime_object part = { { emitted->object[0], emitted->object[1] }, { 0 } };
		bool is_new;
		int result = levels && part.words[0] | part.words[1] ?
				     object_identify(runtime, &part, &is_new) :
				     STACKWELL_END_ABSENT;

		parts[i - first] =
			result == WALK_GOES_ON ?
				frame_word_described(part.finding.key, emitted->position) :
				0;
		if (result == STACKWELL_END_UNREADABLE)
			end = result;
		else if (result == STACKWELL_END_TIME_LIMIT)
			is_done = false;
		else if (result == WALK_GOES_ON &&
			 !described_has(runtime->described, part.finding.key))
			is_done &= object_describe(runtime, &part, levels - 1);
	}
	evaluator->nr_emitted = first;
	if (end == STACKWELL_END_NO_ROOM)
		return false;
	is_done &= end == STACKWELL_END_WHOLE || !described_may_retry(runtime->described, walk);
	pair[1] = pair[0];
	pair[0] = is_done ? key + runtime->described->salt : tried_in_this_walk;
	return is_done;
}

/* Those of the native walk, which has ended. Returns false if a later one should try again. */
static inline bool objects_describe_pending(struct thread_runtime *runtime, struct memory *log)
{
	bool is_done = true;

	runtime->evaluator.log = log;
	runtime->evaluator.nr_emitted = 0;
	for (u32 i = 0; i < runtime->nr_pending; i++) {
		if (!described_has(runtime->described, runtime->pending[i].finding.key))
			is_done &=
				object_describe(runtime, &runtime->pending[i], MAX_LEVELS_OF_PARTS);
	}
	runtime->nr_pending = 0;
	return is_done;
}

#endif
