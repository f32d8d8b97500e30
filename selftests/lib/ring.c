// SPDX-License-Identifier: GPL-2.0
#include "lib/ring.h"

#include <stdlib.h>
#include <sys/mman.h>

#define KNOWN_FLAGS (STACKWELL_SAMPLE_INTERRUPT * 2 - 1)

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
	for (size_t slot = 0; slot < COUNT_OF(ring->chains); slot++) {
		free(ring->chains[slot].words);
		free(ring->runtime_chains[slot].words);
	}
	for (size_t place = 0; place < COUNT_OF(ring->cgroups); place++)
		free(ring->cgroups[place].path);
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
	require(size > sizeof(struct stackwell_cgroup) && size % 8 == 0 && size <= unread);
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
	require(head->header.type == STACKWELL_RECORD_SAMPLE && head->header.size >= sizeof(*head));
	require(head->header.header_size == sizeof(*head));
	require(head->header.size >= sizeof(*head) + 8 * ((u64)head->nr_kernel + head->nr_user));
	require(head->kind < STACKWELL_KIND_COUNT && !(head->flags & ~KNOWN_FLAGS));
	require(head->kernel_end < STACKWELL_END_COUNT && head->user_end < STACKWELL_END_COUNT);
	require(head->kernel_end != STACKWELL_END_ABSENT || !head->nr_kernel);
	require(head->user_end != STACKWELL_END_ABSENT || !(head->nr_user + head->keep));
	require(head->copy_end < STACKWELL_END_COUNT && head->space_end < STACKWELL_END_COUNT);
	require(head->isa <= STACKWELL_ISA_MIPS64);
	require(!head->comm[sizeof(head->comm) - 1]);
	require(is_zero(head->reserved, sizeof(head->reserved)));
	require(head->time);
	if (head->kind == STACKWELL_KIND_EVENT)
		require(head->detail < STACKWELL_MAX_EVENTS && !head->address &&
			!head->runnable_ns);
	if (head->kind == STACKWELL_KIND_WAKER)
		require(!head->weight && !head->runnable_ns);
	if (head->flags & STACKWELL_SAMPLE_INTERRUPT)
		require(head->kind == STACKWELL_KIND_WAKER && !head->tid && !*head->comm &&
			!head->cgroup && head->user_end == STACKWELL_END_ABSENT);
}

/* Returns the one of @chains that it has changed. */
static const struct chain *apply_change(struct chain *chains, u8 slot, u32 keep, const u64 *fresh,
					u32 count)
{
	struct chain *chain = &chains[slot == STACKWELL_NO_SLOT ? STACKWELL_NR_SLOTS : slot];

	require(slot < STACKWELL_NR_SLOTS || (slot == STACKWELL_NO_SLOT && !keep));
	require(keep <= chain->length);
	chain->length = keep + count;
	if (chain->length > chain->room) {
		chain->room = chain->length + 64;
		chain->words = reallocarray(chain->words, chain->room, sizeof(u64));
		require(chain->words);
	}
	for (u32 i = 0; i < count; i++)
		chain->words[chain->length - 1 - i] = fresh[i];
	return chain;
}

static void read_object(struct sample *sample, const struct stackwell_segment *segment)
{
	const struct stackwell_field *field = (const void *)(segment + 1);
	const void *end = segment_after(segment);

	require(segment->address && !sample->runtime);
	for (; (const void *)field < end; field = field_after(field))
		require(field->skipped < 8 && !field->reserved);
	require(field == end);
	if (!sample->nr_objects++)
		sample->objects = segment;
}

static void read_runtime(struct ring *ring, struct sample *sample,
			 const struct stackwell_segment *segment)
{
	const struct stackwell_runtime *part = (const void *)(segment + 1);
	const struct chain *chain;

	require(segment->size >= sizeof(*part) && !segment->address && !sample->runtime);
	require(part->number < STACKWELL_RECIPE_NUMBERS && part->end < STACKWELL_END_COUNT);
	require(is_zero(part->reserved, sizeof(part->reserved)));
	chain = apply_change(ring->runtime_chains, part->slot, part->keep, (const u64 *)(part + 1),
			     (segment->size - sizeof(*part)) / sizeof(u64));
	require(chain->length % 2 == 0);
	sample->runtime = part;
	sample->runtime_from_root = (const void *)chain->words;
	sample->runtime_depth = chain->length / 2;
}

static void read_copy_segment(struct ring *ring, struct sample *sample,
			      const struct stackwell_segment *segment)
{
	const u64 *contents = (const u64 *)(segment + 1);

	require(sample->registers);
	switch (segment->type) {
	case STACKWELL_SEGMENT_MEMORY:
		require(segment->address % COPY_BLOCK == 0 && segment->size % COPY_BLOCK == 0);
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
	case STACKWELL_SEGMENT_RESUME:
		require(segment->size == sizeof(*sample->resume) && !sample->resume);
		sample->resume = (const void *)contents;
		sample->resume_sp = segment->address;
		require(is_zero(sample->resume->reserved, sizeof(sample->resume->reserved)));
		break;
	case STACKWELL_SEGMENT_THREAD_POINTER:
		require(!segment->size);
		sample->has_thread_pointer = true;
		break;
	default:
		require(segment->type == STACKWELL_SEGMENT_RETURN && segment->size == 8);
	}
}

static void read_event_data(struct sample *sample, const struct stackwell_segment *segment)
{
	require(sample->head.kind == STACKWELL_KIND_EVENT && !sample->data);
	require(segment->address <= STACKWELL_MAX_EVENT_DATA &&
		segment->size - segment->address < 8);
	sample->data = (const u8 *)(segment + 1);
	sample->data_size = segment->address;
	require(is_zero(sample->data + sample->data_size, segment->size - sample->data_size));
}

static void read_throttling(struct sample *sample, const struct stackwell_segment *segment)
{
	require(sample->head.kind == STACKWELL_KIND_RUNNABLE ||
		sample->head.kind == STACKWELL_KIND_SLEEP ||
		sample->head.kind == STACKWELL_KIND_DISK ||
		sample->head.kind == STACKWELL_KIND_FUTEX);
	require(!segment->size && segment->address && !sample->throttled_at);
	sample->throttled_at = segment->address;
}

/* All that follows the user frames. */
static void read_rest(struct ring *ring, struct sample *sample, const u8 *place, const u8 *end)
{
	if (sample->head.flags & STACKWELL_SAMPLE_STACK_COPY) {
		require((size_t)(end - place) >= sizeof(*sample->registers));
		sample->registers = (const void *)place;
		for (int i = 0; i < STACKWELL_NR_REGISTERS; i++)
			require(sample->registers->known >> i & 1 || !sample->registers->r[i]);
		place += sizeof(*sample->registers);
	}
	while (place < end) {
		const struct stackwell_segment *segment = (const void *)place;

		place += sizeof(*segment);
		require(place <= end && segment->size <= (size_t)(end - place));
		require(segment->size % 8 == 0);
		if (segment->type == STACKWELL_SEGMENT_OBJECT)
			read_object(sample, segment);
		else if (segment->type == STACKWELL_SEGMENT_RUNTIME)
			read_runtime(ring, sample, segment);
		else if (segment->type == STACKWELL_SEGMENT_EVENT_DATA)
			read_event_data(sample, segment);
		else if (segment->type == STACKWELL_SEGMENT_THROTTLED)
			read_throttling(sample, segment);
		else
			read_copy_segment(ring, sample, segment);
		place += segment->size;
	}
	require(!sample->registers || !sample->head.nr_user == !sample->resume);
	require(!sample->nr_objects || sample->runtime);
}

/* Returns whether the latest record is one of a cgroup. */
static bool read_cgroup(struct ring *ring)
{
	const struct stackwell_cgroup *record = (const void *)ring->record;
	size_t room = record->header.size - sizeof(*record), length;
	const char *path = (const char *)(record + 1);
	u64 place = STACKWELL_CGROUP_PLACE(record->id);

	if (record->header.type != STACKWELL_RECORD_CGROUP)
		return false;
	length = strnlen(path, room);
	require(record->header.header_size == sizeof(*record) && record->id && *path == '/');
	require(room <= STACKWELL_MAX_CGROUP_PATH && length < room && room - length <= 8);
	require(is_zero(path + length, room - length));
	require(ring->cgroups[place].id != record->id);
	free(ring->cgroups[place].path);
	ring->cgroups[place].id = record->id;
	ring->cgroups[place].path = strdup(path);
	return true;
}

bool ring_read(struct ring *ring, struct sample *sample)
{
	const struct stackwell_sample *head;
	const u64 *user, *end;
	const struct chain *chain;

	do {
		if (!ring->control || !take_record(ring))
			return false;
	} while (read_cgroup(ring));
	head = (const void *)ring->record;
	check_header(head);
	*sample = (struct sample){ .head = *head, .kernel = (const u64 *)(head + 1) };
	if (ring->cgroups[STACKWELL_CGROUP_PLACE(head->cgroup)].id == head->cgroup)
		sample->cgroup = ring->cgroups[STACKWELL_CGROUP_PLACE(head->cgroup)].path;
	user = sample->kernel + head->nr_kernel;
	end = ring->record + head->header.size / 8;
	read_rest(ring, sample, (const u8 *)(user + head->nr_user), (const u8 *)end);
	chain = apply_change(ring->chains, head->slot, head->keep, user, head->nr_user);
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
