// SPDX-License-Identifier: GPL-2.0
#include "arch/arch.h"
#include "sample/encode.h"
#include "sample/runtime_part.h"
#include "sample/stack_copy.h"
#include "sampler.h"
#include "walk/runtimes.h"

#define LEAST_RESUMED_FRAMES 128

void sw_encode_nothing(struct sample *sample, enum stackwell_loss cause)
{
	if (sample->held)
		sw_held_fill(sample, NULL);
	else
		local64_inc(&sample->cpu->lost[cause]);
}

static u32 size_before_user_part(const struct sample *sample)
{
	return sizeof(sample->record) + sample->kernel.count * sizeof(u64);
}

static u32 trailer_size(const struct sample *sample)
{
	return sample->trailer.type ? sizeof(sample->trailer) + ALIGN(sample->trailer.size, 8) : 0;
}

static u32 size_without_user_part(const struct sample *sample)
{
	return size_before_user_part(sample) + trailer_size(sample);
}

static void write_trailer(const struct sample *sample, struct stackwell_segment *to)
{
	u32 size = sample->trailer.size;

	*to = sample->trailer;
	to->size = ALIGN(size, 8);
	if (size)
		memcpy_and_pad(to + 1, ALIGN(size, 8), sample->trailer_bytes, size, 0);
}

/* Returns where the user part goes, or NULL once the sample is counted as lost. */
static void *reserve(struct sample *sample, u64 user_bytes)
{
	struct ring *ring = &sample->cpu->ring;

	if (likely(sw_ring_room(ring) >= size_without_user_part(sample) + user_bytes))
		return sw_ring_next_record(ring) + size_before_user_part(sample);
	sw_encode_nothing(sample, STACKWELL_LOST_RING_FULL);
	return NULL;
}

/* The @user_bytes of the user part are in place. A held sample only passes through the ring. */
static void publish(struct sample *sample, u32 user_bytes)
{
	struct stackwell_sample *to = sw_ring_next_record(&sample->cpu->ring);
	u64 *words = (u64 *)(to + 1);

	sample->record.header.size = size_without_user_part(sample) + user_bytes;
	if (sample->trailer.type)
		write_trailer(sample, (void *)to + size_before_user_part(sample) + user_bytes);
	for (u32 i = 0; i < sample->kernel.count; i++)
		words[i] = sample->kernel.words[i];
	if (sample->held) {
		sw_held_fill(sample, words);
		return;
	}
	*to = sample->record;
	sw_sampler_commit(sample->sampler, sample->cpu, sample->record.header.size,
			  sample->is_urgent);
}

static void encode_bytes(struct sample *sample, const void *bytes, u32 size)
{
	void *to = reserve(sample, size);

	if (!to)
		return;
	if (size)
		memcpy(to, bytes, size);
	publish(sample, size);
}

void sw_encode_words(struct sample *sample, const u64 *user_words, u32 count)
{
	sample->record.nr_user = count;
	encode_bytes(sample, user_words, count * sizeof(u64));
}

void sw_encode_registers(struct sample *sample, const struct stackwell_registers *user)
{
	struct {
		struct stackwell_registers registers;
		struct stackwell_segment thread;
	} part = { .thread = { ARCH_THREAD_POINTER(sample->task), 0,
			       STACKWELL_SEGMENT_THREAD_POINTER } };
	u32 size =
		sample->sampler->config.flags & STACKWELL_RUNTIMES ? sizeof(part) : sizeof(*user);

	if (user) {
		sample->record.flags |= STACKWELL_SAMPLE_STACK_COPY;
		part.registers = *user;
	}
	encode_bytes(sample, &part, user ? size : 0);
}

/* As reserve(), for so many native frames and the least that the runtime's will take. */
static u64 *reserve_frames(struct walk_env *env, struct sample *sample, u64 count)
{
	return reserve(sample, count * sizeof(u64) +
				       (env->runtime.evaluator.recipe ? MIN_RUNTIME_PART : 0));
}

/* As publish(). The native walk is of no use afterwards. */
static void publish_with_runtime(struct walk_env *env, struct sample *sample, bool brief,
				 u32 user_bytes)
{
	struct ring *ring = &sample->cpu->ring;
	void *to = sw_ring_next_record(ring) + size_before_user_part(sample) + user_bytes;
	u32 size = size_without_user_part(sample) + user_bytes;

	/* The reader may have moved the tail back since the room was reserved. */
	if (unlikely(env->runtime.evaluator.recipe))
		user_bytes += sw_runtime_part(
			env, sample, brief, to,
			max(sw_ring_room(ring), size + MIN_RUNTIME_PART + 0ULL) - size);
	publish(sample, user_bytes);
}

/* For a chain that no memo gets. */
static void encode_stump(struct walk_env *env, struct sample *sample, bool brief)
{
	u64 *to = reserve_frames(env, sample, env->walk.nr_words);

	if (!to)
		return;
	sample->record.nr_user = env->walk.nr_words;
	memcpy(to, env->walk.words, env->walk.nr_words * sizeof(u64));
	publish_with_runtime(env, sample, brief, env->walk.nr_words * sizeof(u64));
}

/* With FEW_SPACES, a plain address in a sample that has no space is of generated code. */
static void add_space(struct walk_env *env, struct sample *sample, bool brief)
{
	struct stackwell_sample *record = &sample->record;
	struct mappings *mappings = &env->mappings;
	struct sampler *sampler = sample->sampler;
	bool is_needed = !(sampler->config.flags & STACKWELL_FEW_SPACES) ||
			 record->user_end == STACKWELL_END_TABLE_NOT_READY ||
			 (!env->size && env->walk.nr_words <= 1);

	if (record->kind == STACKWELL_KIND_FUTEX) {
		sw_mappings_add_code_before(mappings, record->address);
		is_needed = true;
	}
	if (!brief && sw_mappings_have_generated_code(mappings))
		is_needed |= sw_mappings_search(
			mappings, &sw_sampler_image_notes(sampler, env->image)->for_reader,
			env->image);
	record->space = is_needed ? sw_spaces_add(&sampler->spaces, &sample->cpu->spaces, mappings,
						  env->image) :
				    0;
	sample->is_urgent |= mappings->lookup.wake_reader;
}

/*
 * The frames that have been walked take much less room as words than as a part of the copy, and a
 * copy lacks what it takes to name generated code.
 */
static bool may_resume(const struct walk_env *env, const struct stackwell_config *config)
{
	const struct walk *walk = &env->walk;

	return config->flags & STACKWELL_READER_RESUMES && !walk->nr_markers &&
	       (walk->stuck_at.flags & ~FRAME_KNOWS_AUX) == FRAME_KNOWS_FP &&
	       (walk->is_scattered || (walk->nr_words > LEAST_RESUMED_FRAMES &&
				       !sw_mappings_have_generated_code(&env->mappings)));
}

/* As sw_encode_walk(). A quarter of the ring is left to other samples. */
static noinline bool encode_stack_copy(struct walk_env *env, struct sample *sample, bool brief,
				       bool may_wait)
{
	const struct stackwell_config *config = &sample->sampler->config;
	struct ring *ring = &sample->cpu->ring;
	u32 nr_walked = may_resume(env, config) ? env->walk.nr_words - 1 : 0;
	u32 walked_size = nr_walked * sizeof(u64);
	void *to = sw_ring_next_record(ring) + size_before_user_part(sample);
	s64 room =
		sw_ring_room(ring) - ring->size / 4 - size_without_user_part(sample) - walked_size;
	struct copy_request request = { to + walked_size,
					clamp_t(s64, room, 0, config->max_stack_copy), brief,
					sample->cpu->memos.latest,
					nr_walked ? &env->walk.stuck_at : NULL };
	u32 size = 0;

	if (request.room >= MIN_STACK_COPY)
		size = sw_stack_copy(env, &request, &sample->record);
	/* The memo may have steps that the runtime's recipe would have made otherwise. */
	if (env->nr_recipes && sw_runtimes_find(env, sample))
		memo_forget_walk(env->slot->memo);
	add_space(env, sample, brief);
	sample->is_urgent |= size > 0;
	if (may_wait && sample->record.copy_end == STACKWELL_END_UNDER_LOCK)
		return false;
	if (!size) {
		encode_stump(env, sample, brief);
		return true;
	}
	sample->record.flags |= STACKWELL_SAMPLE_STACK_COPY;
	sample->record.nr_user = nr_walked;
	memcpy(to, env->walk.words, walked_size);
	publish_with_runtime(env, sample, brief, walked_size + size);
	return true;
}

/* A stump of a chain would only spoil the memo for the next sample. */
static bool is_stump(unsigned int end)
{
	return end == STACKWELL_END_UNDER_LOCK || end == STACKWELL_END_TIME_LIMIT ||
	       end == STACKWELL_END_MAPPINGS_BUSY || end == STACKWELL_END_TOO_MANY_MAPPINGS;
}

bool sw_encode_walk(struct walk_env *env, struct sample *sample, bool brief, bool may_wait)
{
	struct stackwell_sample *record = &sample->record;
	struct thread_memo *slot = env->slot;
	bool updates, is_change;
	struct delta delta;
	u64 *to;

	record->copy_end = record->space_end = STACKWELL_END_ABSENT;
	if (unlikely(record->user_end == STACKWELL_END_TABLE_NOT_READY))
		return encode_stack_copy(env, sample, brief, may_wait);
	add_space(env, sample, brief);
	if (unlikely(may_wait) && env->runtime.evaluator.recipe && slot->runtime_is_deep)
		record->user_end = STACKWELL_END_UNDER_LOCK;
	if (unlikely(!slot || is_stump(record->user_end))) {
		if (slot && may_wait)
			return false;
		encode_stump(env, sample, brief);
		return true;
	}
	delta = walk_delta(&env->walk);
	updates = sw_memo_is_worth_updating(slot, delta);
	is_change = updates && !sample->held;
	record->keep = is_change && slot->reader_has_it ? delta.keep : 0;
	record->slot = is_change ? sample->cpu->memos.latest : STACKWELL_NO_SLOT;
	to = reserve_frames(env, sample, delta.fresh + delta.keep - record->keep);
	if (!to)
		return true;
	record->nr_user = delta_write_words(to, &env->walk, delta, record->keep);
	if (updates) {
		sw_memos_update(&sample->cpu->memos, env, delta);
		slot->reader_has_it = is_change;
	}
	publish_with_runtime(env, sample, brief, record->nr_user * sizeof(u64));
	return true;
}
