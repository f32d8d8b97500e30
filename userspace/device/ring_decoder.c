// SPDX-License-Identifier: GPL-2.0
#include "device/ring_decoder.h"

#include <string.h>

#include "base/sort.h"

#define MAX_WORDS (STACKWELL_MAX_STACK_LIMIT + STACKWELL_MAX_CONTEXTS_LIMIT)
/* A slot that once held a very deep chain does not keep the room for good. */
#define MAX_IDLE_WORDS 4096
#define WORDS_PER_COMPARISON 64

void user_chain_change(struct user_chain *chain, u32 keep, const u64 *words, u32 count)
{
	u32 markers = 0;
	u64 *to;

	for (size_t i = keep; chain->nr_markers && i < chain->words.count; i++)
		chain->nr_markers -= word_is_marker(chain->words.items[i]);
	if (!keep && chain->words.capacity > 4 * (size_t)count + MAX_IDLE_WORDS)
		vector_free(&chain->words);
	chain->unchanged = MIN(chain->unchanged, keep);
	chain->words.count = (size_t)keep + count;
	if (!count)
		return;
	vector_reserve(&chain->words, chain->words.count);
	to = chain->words.items + keep;
	for (const u64 *from = words + count; from > words; markers += word_is_marker(*to++))
		*to = *--from;
	chain->nr_markers += markers;
}

void user_chain_replace(struct user_chain *chain, u32 keep, const u64 *words, u32 count)
{
	for (; count && keep < chain->words.count && chain->words.items[keep] == words[count - 1];
	     count--)
		keep++;
	user_chain_change(chain, keep, words, count);
}

void user_chain_set(struct user_chain *chain, const u64 *words, u32 count)
{
	u32 keep = 0, most = MIN(count, chain->words.count);

	while (most - keep >= WORDS_PER_COMPARISON &&
	       !memcmp(chain->words.items + keep, words + keep, WORDS_PER_COMPARISON * sizeof(u64)))
		keep += WORDS_PER_COMPARISON;
	while (keep < most && chain->words.items[keep] == words[keep])
		keep++;
	user_chain_change(chain, keep, NULL, 0);
	for (; keep < count; keep++) {
		*vector_push(&chain->words) = words[keep];
		chain->nr_markers += word_is_marker(words[keep]);
	}
}

static bool decode_join(const struct ring_decoder *decoder, const struct stackwell_segment *segment,
			struct ring_sample *sample)
{
	const struct stackwell_join *join = (const void *)(segment + 1);

	if (segment->size < sizeof(*join) || join->slot >= STACKWELL_NR_SLOTS ||
	    join->keep > decoder->chains[join->slot].words.count)
		return false;
	sample->join = segment;
	sample->callers = decoder->chains[join->slot].words.items;
	sample->nr_callers = join->keep;
	return true;
}

static bool decode_runtime(struct ring_decoder *decoder, const struct stackwell_segment *segment,
			   struct ring_sample *sample)
{
	const struct stackwell_runtime *part = (const void *)(segment + 1);
	u32 count = (segment->size - sizeof(*part)) / sizeof(u64);
	struct user_chain *chain;

	if (segment->size < sizeof(*part) || part->number >= STACKWELL_RECIPE_NUMBERS ||
	    (part->keep + count) % 2 || (u64)part->keep + count > 2ULL * MAX_WORDS)
		return false;
	sample->runtime = part;
	sample->runtime_slot = MIN(part->slot, STACKWELL_NR_SLOTS);
	chain = &decoder->runtime_chains[sample->runtime_slot];
	if (part->keep > chain->words.count)
		return false;
	user_chain_replace(chain, part->keep, (const u64 *)(part + 1), count);
	return true;
}

static bool decode_segments(struct ring_decoder *decoder, struct ring_sample *sample)
{
	const struct stackwell_segment *segment;
	const u8 *next = sample->segments;

	decoder->blocks.count = 0;
	sample->join = sample->resume = NULL;
	sample->nr_callers = sample->thread_pointer = 0;
	while ((segment = ring_next_segment(&next, sample->end))) {
		if ((segment->type == STACKWELL_SEGMENT_JOIN &&
		     !decode_join(decoder, segment, sample)) ||
		    (segment->type == STACKWELL_SEGMENT_RUNTIME &&
		     !decode_runtime(decoder, segment, sample)))
			return false;
		if (segment->type == STACKWELL_SEGMENT_RESUME &&
		    segment->size >= sizeof(struct stackwell_join))
			sample->resume = segment;
		if (segment->type == STACKWELL_SEGMENT_THREAD_POINTER)
			sample->thread_pointer = segment->address;
		if (segment->type != STACKWELL_SEGMENT_MEMORY)
			continue;
		for (u32 at = 0; segment->size - at >= BLOCK_BYTES; at += BLOCK_BYTES)
			*vector_push(&decoder->blocks) =
				(struct stack_block){ segment->address + at,
						      (const u8 *)(segment + 1) + at };
	}
	sort_by_address(decoder->blocks.items, decoder->blocks.count, sizeof(struct stack_block));
	sample->blocks = decoder->blocks.items;
	sample->nr_blocks = decoder->blocks.count;
	return true;
}

static bool decode_sample(struct ring_decoder *decoder, const struct stackwell_sample *header,
			  struct ring_sample *sample)
{
	const u8 *body = (const u8 *)header + header->header.header_size;
	u64 room = header->header.size - header->header.header_size;
	u64 words_size = ((u64)header->nr_kernel + header->nr_user) * sizeof(u64);
	bool is_copy = header->flags & STACKWELL_SAMPLE_STACK_COPY;
	bool has_slot = header->slot != STACKWELL_NO_SLOT;
	struct user_chain *chain;
	const u64 *user;

	/* A later module sends other kinds only to a reader that asks for them. */
	if (header->kind >= STACKWELL_KIND_COUNT ||
	    (header->kind == STACKWELL_KIND_EVENT && header->detail >= STACKWELL_MAX_EVENTS))
		return false;
	if (words_size + (is_copy ? sizeof(*sample->registers) : 0) > room ||
	    (has_slot && (is_copy || header->slot >= STACKWELL_NR_SLOTS)))
		return false;
	sample->slot = has_slot ? header->slot : STACKWELL_NR_SLOTS;
	chain = &decoder->chains[sample->slot];
	if (header->keep > (has_slot ? chain->words.count : 0) ||
	    (u64)header->keep + header->nr_user + header->nr_kernel > MAX_WORDS)
		return false;

	sample->header = header;
	sample->kernel = (const u64 *)body;
	user = sample->kernel + header->nr_kernel;
	sample->registers = is_copy ? (const void *)(body + words_size) : NULL;
	sample->end = body + room;
	sample->segments = body + words_size + (is_copy ? sizeof(*sample->registers) : 0);
	sample->runtime = NULL;
	/* A wait for a lock has no slot, and is often from the same callers as the last. */
	if (has_slot)
		user_chain_change(chain, header->keep, user, header->nr_user);
	else if (!is_copy)
		user_chain_replace(chain, 0, user, header->nr_user);
	return (!is_copy && sample->segments == sample->end) || decode_segments(decoder, sample);
}

static bool decode_cgroup(struct ring_decoder *decoder, const struct stackwell_cgroup *record)
{
	const char *path = (const char *)record + record->header.header_size;
	size_t room = record->header.size - record->header.header_size;
	struct known_cgroup *known;

	if (record->header.header_size < sizeof(*record) || !memchr(path, '\0', room) ||
	    !record->id)
		return false;
	known = &decoder->cgroups[STACKWELL_CGROUP_PLACE(record->id)];
	known->id = record->id;
	known->path.count = 0;
	put_bytes(&known->path, path, strlen(path) + 1);
	return true;
}

u32 ring_decode(struct ring_decoder *decoder, const void *bytes, u64 size,
		struct ring_sample *sample)
{
	const struct stackwell_record *record = bytes;

	sample->header = NULL;
	if (size < sizeof(*record) || record->size > size || record->size < sizeof(*record) ||
	    (record->size | record->header_size) % 8 || record->header_size > record->size)
		return 0;
	if (record->type == STACKWELL_RECORD_CGROUP)
		return decode_cgroup(decoder, bytes) ? record->size : 0;
	if (record->type != STACKWELL_RECORD_SAMPLE)
		return record->size;
	if (record->header_size < sizeof(struct stackwell_sample) ||
	    !decode_sample(decoder, bytes, sample))
		return 0;
	return record->size;
}

const struct stackwell_segment *ring_next_segment(const u8 **next, const u8 *end)
{
	const struct stackwell_segment *segment = (const void *)*next;
	size_t room = end - *next;

	if (room < sizeof(*segment) || segment->size > room - sizeof(*segment) || segment->size % 8)
		return NULL;
	*next += sizeof(*segment) + segment->size;
	return segment;
}

const struct stackwell_segment *ring_find_segment(const struct ring_sample *sample, u32 type)
{
	const struct stackwell_segment *segment;
	const u8 *next = sample->segments;

	do {
		segment = ring_next_segment(&next, sample->end);
	} while (segment && segment->type != type);
	return segment;
}
