// SPDX-License-Identifier: GPL-2.0
#include "recording/sample_coding.h"

/*
 * A stack met before has the same bytes every time, for the compressor to find. A new one is
 * just past the newest, and so takes one byte.
 */
static u64 stack_code(struct sample_coder *coder, u32 stack)
{
	u64 beyond = stack - coder->newest_stack;

	if (stack <= coder->newest_stack)
		return (u64)stack << 1;
	coder->newest_stack = stack;
	return beyond << 1 | 1;
}

static u32 get_stack(struct sample_coder *coder, struct cursor *column, u32 nr_nodes)
{
	u64 code = get_varint(column);

	if (!(code & 1))
		return check_below(column, code >> 1, nr_nodes);
	coder->newest_stack = check_below(column, coder->newest_stack + (code >> 1), nr_nodes);
	return coder->newest_stack;
}

/* Its stacks leave @newest_stack alone, since earlier readers pass over this column. */
static void put_waker(struct buffer *column, const struct waker *waker)
{
	const u32 numbers[] = { waker->kind,	   waker->thread,     waker->kernel_stack,
				waker->user_stack, waker->kernel_end, waker->user_end };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		put_varint(column, numbers[i]);
}

static struct waker get_waker(struct cursor *column, const struct sample_bounds *bounds)
{
	struct waker waker = { .kind = get_below(column, WAKER_UNSEEN + 1) };

	waker.thread = get_below(column, bounds->threads);
	waker.kernel_stack = get_below(column, bounds->nodes);
	waker.user_stack = get_below(column, bounds->nodes);
	waker.kernel_end = get_below(column, 1U << 8);
	waker.user_end = get_below(column, 1U << 8);
	return waker;
}

static void put_fields(struct buffer *column, const char *fields)
{
	const char *end = fields;

	while (*end)
		end = next_field(end);
	put_blob(column, fields, end - fields);
}

/* The set adds the second NUL. */
static const char *get_fields(struct cursor *column, struct intern_set *text)
{
	struct cursor fields = get_blob(column, LIMIT_STRING_BYTES);

	if (fields.size && !fields.bytes[fields.size - 1])
		return intern_text(text, fields.bytes, fields.size);
	column->failed = true;
	return NULL;
}

void sample_encode(struct sample_coder *coder, struct buffer columns[MAX_COLUMNS],
		   const struct sample *sample)
{
	struct buffer *context = &columns[SAMPLE_CONTEXT];
	const struct sample *last = &coder->last;
	u64 interval = sample->time - last->time;
	u32 changes = 0;

	put_varint(&columns[SAMPLE_TIME], zigzag(interval - coder->interval));
	put_varint(&columns[SAMPLE_USER_STACK], stack_code(coder, sample->user_stack));
	if (sample->thread != last->thread) {
		changes |= CHANGED_THREAD;
		put_varint(context, sample->thread);
	}
	if (sample->cpu != last->cpu) {
		changes |= CHANGED_CPU;
		put_varint(context, sample->cpu);
	}
	if (sample->kind != last->kind || sample->flags != last->flags ||
	    sample->detail != last->detail) {
		changes |= CHANGED_KIND;
		put_varint(context, sample->kind);
		put_varint(context, sample->flags);
		put_varint(context, sample->detail);
	}
	if (sample->kernel_end != last->kernel_end || sample->user_end != last->user_end) {
		changes |= CHANGED_ENDS;
		put_varint(context, sample->kernel_end);
		put_varint(context, sample->user_end);
	}
	if (sample->kernel_stack != last->kernel_stack) {
		changes |= CHANGED_KERNEL_STACK;
		put_varint(&columns[SAMPLE_KERNEL_STACK], stack_code(coder, sample->kernel_stack));
	}
	if (sample->weight != last->weight) {
		changes |= CHANGED_WEIGHT;
		put_varint(&columns[SAMPLE_WEIGHT], zigzag(sample->weight - last->weight));
	}
	if (sample->address != last->address || sample->lock_location != last->lock_location) {
		changes |= CHANGED_LOCK;
		put_varint(&columns[SAMPLE_LOCK], sample->address);
		put_varint(&columns[SAMPLE_LOCK], sample->lock_location);
	}
	if (sample->waker.kind) {
		changes |= HAS_WAKER;
		put_waker(&columns[SAMPLE_WAKER], &sample->waker);
	}
	if (sample->fields) {
		changes |= HAS_FIELDS;
		put_fields(&columns[SAMPLE_FIELDS], sample->fields);
	}
	put_varint(&columns[SAMPLE_CHANGES], changes);
	coder->interval = interval;
	coder->last = *sample;
}

void sample_decode(struct sample_coder *coder, struct cursor columns[MAX_COLUMNS],
		   const struct sample_bounds *bounds)
{
	u64 changes = get_varint(&columns[SAMPLE_CHANGES]);
	struct cursor *context = &columns[SAMPLE_CONTEXT];
	struct sample *sample = &coder->last;

	coder->interval += unzigzag(get_varint(&columns[SAMPLE_TIME]));
	sample->time += coder->interval;
	sample->user_stack = get_stack(coder, &columns[SAMPLE_USER_STACK], bounds->nodes);
	if (changes & CHANGED_THREAD)
		sample->thread = get_below(context, bounds->threads);
	if (changes & CHANGED_CPU)
		sample->cpu = get_u32(context);
	if (changes & CHANGED_KIND) {
		sample->kind = get_below(context, STACKWELL_KIND_FUTEX + 1);
		sample->flags = get_below(context, 1U << 16);
		sample->detail = get_u32(context);
	}
	if (changes & CHANGED_ENDS) {
		sample->kernel_end = get_below(context, 1U << 8);
		sample->user_end = get_below(context, 1U << 8);
	}
	if (changes & CHANGED_KERNEL_STACK)
		sample->kernel_stack =
			get_stack(coder, &columns[SAMPLE_KERNEL_STACK], bounds->nodes);
	if (changes & CHANGED_WEIGHT)
		sample->weight += unzigzag(get_varint(&columns[SAMPLE_WEIGHT]));
	if (changes & CHANGED_LOCK) {
		sample->address = get_varint(&columns[SAMPLE_LOCK]);
		sample->lock_location = get_below(&columns[SAMPLE_LOCK], bounds->locations);
	}
	sample->waker = changes & HAS_WAKER ? get_waker(&columns[SAMPLE_WAKER], bounds) :
					      (struct waker){ 0 };
	sample->fields =
		changes & HAS_FIELDS ? get_fields(&columns[SAMPLE_FIELDS], bounds->text) : NULL;
	if (sample->kind == STACKWELL_KIND_EVENT)
		check_below(context, sample->detail, bounds->events);
}
