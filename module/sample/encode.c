// SPDX-License-Identifier: GPL-2.0
#include "sample/encode.h"
#include "sample/stack_copy.h"
#include "sampler.h"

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

/* Returns where the user part goes, or NULL once the sample is counted as lost. */
static void *reserve(struct sample *sample, u64 user_bytes)
{
	struct ring *ring = &sample->cpu->ring;

	if (likely(sw_ring_room(ring) >= size_before_user_part(sample) + user_bytes))
		return sw_ring_next_record(ring) + size_before_user_part(sample);
	sw_encode_nothing(sample, STACKWELL_LOST_RING_FULL);
	return NULL;
}

/* The @user_bytes of the user part are in place. A held sample only passes through the ring. */
static void publish(struct sample *sample, u32 user_bytes)
{
	struct stackwell_sample *to = sw_ring_next_record(&sample->cpu->ring);
	u64 *words = (u64 *)(to + 1);

	sample->record.header.size = size_before_user_part(sample) + user_bytes;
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
	sample->record.flags |= user ? STACKWELL_SAMPLE_STACK_COPY : 0;
	encode_bytes(sample, user, user ? sizeof(*user) : 0);
}

static bool has_generated_code(const struct mappings *mappings)
{
	for (u32 i = 0; i < mappings->count; i++) {
		if (!mappings->list[i].file)
			return true;
	}
	return false;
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
	if (!brief && has_generated_code(mappings))
		is_needed |= sw_mappings_seek_jitdump(
			mappings, &sampler->searches[hash_64(env->image, JITDUMP_SEARCH_BITS)],
			env->image);
	record->space = is_needed ? sw_spaces_add(&sampler->spaces, &sample->cpu->spaces, mappings,
						  env->image) :
				    0;
	sample->is_urgent |= mappings->lookup.wake_reader;
}

/* As sw_encode_walk(). A quarter of the ring is left to other samples. */
static noinline bool encode_stack_copy(struct walk_env *env, struct sample *sample, bool brief,
				       bool may_wait)
{
	const struct stackwell_config *config = &sample->sampler->config;
	struct ring *ring = &sample->cpu->ring;
	s64 room = sw_ring_room(ring) - ring->size / 4 - size_before_user_part(sample);
	struct copy_request request = { sw_ring_next_record(ring) + size_before_user_part(sample),
					clamp_t(s64, room, 0, config->max_stack_copy), brief,
					sample->cpu->memos.latest };
	u32 size = 0;

	if (request.room >= MIN_STACK_COPY)
		size = sw_stack_copy(env, &request, &sample->record);
	add_space(env, sample, brief);
	sample->is_urgent |= size > 0;
	if (may_wait && sample->record.copy_end == STACKWELL_END_UNDER_LOCK)
		return false;
	if (!size) {
		sw_encode_words(sample, env->walk.words, env->walk.nr_words);
		return true;
	}
	sample->record.flags |= STACKWELL_SAMPLE_STACK_COPY;
	sample->record.nr_user = 0;
	publish(sample, size);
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
	if (unlikely(!slot || is_stump(record->user_end))) {
		if (slot && may_wait)
			return false;
		sw_encode_words(sample, env->walk.words, env->walk.nr_words);
		return true;
	}
	delta = walk_delta(&env->walk);
	updates = sw_memo_is_worth_updating(slot, delta);
	is_change = updates && !sample->held;
	record->keep = is_change && slot->reader_has_it ? delta.keep : 0;
	record->slot = is_change ? sample->cpu->memos.latest : STACKWELL_NO_SLOT;
	to = reserve(sample, (u64)(delta.fresh + delta.keep - record->keep) * sizeof(u64));
	if (!to)
		return true;
	record->nr_user = delta_write_words(to, &env->walk, delta, record->keep);
	publish(sample, record->nr_user * sizeof(u64));
	if (updates) {
		sw_memos_update(&sample->cpu->memos, env, delta);
		slot->reader_has_it = is_change;
	}
	return true;
}
