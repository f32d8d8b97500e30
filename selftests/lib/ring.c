// SPDX-License-Identifier: GPL-2.0
#include "lib/ring.h"

#include <stdlib.h>
#include <sys/mman.h>

#define KNOWN_FLAGS (STACKWELL_SAMPLE_UNFINISHED * 2 - 1)

int ring_map(struct ring *ring, int fd, int cpu, u64 size)
{
	u8 *pages = mmap(NULL, page_size() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			 (off_t)(cpu * page_size()));

	if (pages == MAP_FAILED)
		return -1;
	*ring = (struct ring){ .control = (void *)pages,
			       .data = pages + page_size(),
			       .size = size };
	return 0;
}

void ring_unmap(struct ring *ring)
{
	if (!ring->control)
		return;
	must(munmap(ring->control, page_size() + ring->size));
	for (size_t slot = 0; slot < COUNT_OF(ring->chains); slot++)
		free(ring->chains[slot].words);
	free(ring->record);
	*ring = (struct ring){ 0 };
}

static bool take_record(struct ring *ring)
{
	u64 unread = __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE) - ring->tail;
	u64 offset = ring->tail % ring->size, first = ring->size - offset;
	u32 size;

	if (!unread)
		return false;
	size = ((const struct stackwell_record *)(ring->data + offset))->size;
	require(unread <= ring->size);
	require(size >= sizeof(struct stackwell_sample) && size % 8 == 0 && size <= unread);
	if (size > ring->record_room) {
		free(ring->record);
		ring->record = allocate(size);
		ring->record_room = size;
	}
	if (first > size)
		first = size;
	memcpy(ring->record, ring->data + offset, first);
	memcpy((u8 *)ring->record + first, ring->data, size - first);
	ring->tail += size;
	__atomic_store_n(&ring->control->tail, ring->tail, __ATOMIC_RELEASE);
	return true;
}

/* Every byte of the header has a meaning or is zero, so none can be left over from elsewhere. */
static void check_header(const struct stackwell_sample *head)
{
	require(head->header.type == STACKWELL_RECORD_SAMPLE);
	require(head->header.header_size == sizeof(*head));
	require(head->header.size >= sizeof(*head) + 8 * ((u64)head->nr_kernel + head->nr_user));
	require(head->kind < STACKWELL_KIND_COUNT && !(head->flags & ~KNOWN_FLAGS));
	require(head->kernel_end < STACKWELL_END_COUNT && head->user_end < STACKWELL_END_COUNT);
	require(head->kernel_end != STACKWELL_END_ABSENT || !head->nr_kernel);
	require(head->user_end != STACKWELL_END_ABSENT || !(head->nr_user + head->keep));
	require(head->copy_end < STACKWELL_END_COUNT && head->space_end < STACKWELL_END_COUNT);
	require(head->isa <= STACKWELL_ISA_S390X);
	require(head->slot < STACKWELL_NR_SLOTS ||
		(head->slot == STACKWELL_NO_SLOT && !head->keep));
	require(!head->comm[sizeof(head->comm) - 1]);
	require(is_zero(head->reserved, sizeof(head->reserved)));
	require(head->time);
	if (head->kind == STACKWELL_KIND_EVENT)
		require(head->detail < STACKWELL_MAX_EVENTS && !head->address &&
			!head->runnable_ns);
}

static void apply_change(struct chain *chain, const struct stackwell_sample *head, const u64 *fresh)
{
	require(head->keep <= chain->length);
	chain->length = head->keep + head->nr_user;
	if (chain->length > chain->room) {
		chain->room = chain->length + 64;
		chain->words = reallocarray(chain->words, chain->room, sizeof(u64));
		require(chain->words);
	}
	for (u32 i = 0; i < head->nr_user; i++)
		chain->words[chain->length - 1 - i] = fresh[i];
}

static void read_segment(struct ring *ring, struct sample *sample,
			 const struct stackwell_segment *segment)
{
	const u64 *contents = (const u64 *)(segment + 1);

	require(segment->type == STACKWELL_SEGMENT_RETURN ||
		segment->type == STACKWELL_SEGMENT_JOIN || segment->address % COPY_BLOCK == 0);
	switch (segment->type) {
	case STACKWELL_SEGMENT_MEMORY:
		require(segment->size % COPY_BLOCK == 0);
		sample->copied_bytes += segment->size;
		break;
	case STACKWELL_SEGMENT_JOIN:
		require(segment->size == sizeof(*sample->join) && !sample->join);
		sample->join = (const void *)contents;
		sample->join_sp = segment->address;
		require(sample->join->slot < STACKWELL_NR_SLOTS && sample->join->keep &&
			sample->join->keep <= ring->chains[sample->join->slot].length);
		require(is_zero(sample->join->reserved, sizeof(sample->join->reserved)));
		break;
	default:
		require(segment->type == STACKWELL_SEGMENT_RETURN && segment->size == 8);
	}
}

static void read_stack_copy(struct ring *ring, struct sample *sample, const u8 *place,
			    const u8 *end)
{
	require(!sample->head.nr_user && (size_t)(end - place) >= sizeof(*sample->registers));
	sample->registers = (const void *)place;
	for (int i = 0; i < STACKWELL_NR_REGISTERS; i++)
		require(sample->registers->known >> i & 1 || !sample->registers->r[i]);

	for (place += sizeof(*sample->registers); place < end;) {
		const struct stackwell_segment *segment = (const void *)place;

		place += sizeof(*segment);
		require(place <= end && segment->size <= (size_t)(end - place));
		read_segment(ring, sample, segment);
		place += segment->size;
	}
}

bool ring_read(struct ring *ring, struct sample *sample)
{
	const struct stackwell_sample *head;
	const u64 *user, *end;
	struct chain *chain;

	if (!ring->control || !take_record(ring))
		return false;
	head = (const void *)ring->record;
	check_header(head);
	*sample = (struct sample){ .head = *head, .kernel = (const u64 *)(head + 1) };
	user = sample->kernel + head->nr_kernel;
	end = ring->record + head->header.size / 8;
	if (head->flags & STACKWELL_SAMPLE_STACK_COPY)
		read_stack_copy(ring, sample, (const u8 *)user, (const u8 *)end);
	else
		require(user + head->nr_user == end);

	chain = &ring->chains[head->slot == STACKWELL_NO_SLOT ? STACKWELL_NR_SLOTS : head->slot];
	apply_change(chain, head, user);
	sample->user_from_root = chain->words;
	sample->user_length = chain->length;
	return true;
}

u32 sample_nr_frames(const struct sample *sample)
{
	u32 count = 0;

	for (u32 i = 0; i < sample->head.nr_kernel; i++)
		count += !is_marker(sample->kernel[i]);
	for (u32 i = 0; i < sample->user_length; i++)
		count += !is_marker(sample->user_from_root[i]);
	return count;
}
