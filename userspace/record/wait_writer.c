// SPDX-License-Identifier: GPL-2.0
#include "record/wait_writer.h"

/* Those whose other half was lost would otherwise pile up. */
#define MAX_KEPT 65536
#define MAX_WAKER_AGE_NS (5 * NSEC_PER_SEC)
/* A waker's record may be a moment later than its wait's, and so miss a round. */
#define ROUNDS_FOR_WAKER 2

static bool is_waker(const struct wait_half *half)
{
	return half->sample.kind == STACKWELL_KIND_WAKER;
}

static u64 start_of(const struct wait_half *half)
{
	return is_waker(half) ? half->sample.address : half->sample.time;
}

/* It counts as whole only if its waker's stack is too. */
static void write_part(struct wait_writer *waits, const struct sample *part, u32 depth)
{
	struct sample waker = sample_of_waker(*part);
	bool is_cut = MAX(part->user_end, part->kernel_end) > STACKWELL_END_WHOLE;

	writer_sample(waits->sink->writer, part);
	record_summary_add(waits->summary, is_cut ? part : &waker, depth);
}

static void write_wait(struct wait_writer *waits, const struct wait_half *wait)
{
	struct sample part = wait->sample;
	u64 end = part.time + part.weight + wait->runnable_ns, throttled_at;

	if (part.kind != STACKWELL_KIND_RUNNABLE) {
		/* As for a kernel lock, the wait lasts until the thread runs. */
		if (!(waits->flags & STACKWELL_OFF_CPU))
			part.weight += wait->runnable_ns;
		write_part(waits, &part, wait->depth);
		part.time += part.weight;
		if (part.time == end)
			return;
		part.kind = STACKWELL_KIND_RUNNABLE;
		part.address = part.lock_location = part.detail = 0;
		part.waker = (struct waker){ 0 };
	}
	throttled_at = wait->throttled_at ? MIN(MAX(wait->throttled_at, part.time), end) : end;
	part.weight = throttled_at - part.time;
	if (part.weight || throttled_at == end)
		write_part(waits, &part, wait->depth);
	part.time = throttled_at;
	part.weight = end - throttled_at;
	part.flags |= STACKWELL_SAMPLE_THROTTLED;
	if (part.weight)
		write_part(waits, &part, wait->depth);
}

static bool may_have_waker(const struct wait_half *wait)
{
	const struct sample *sample = &wait->sample;

	if (sample->kind == STACKWELL_KIND_LOCK && sample->detail & CONTENTION_SPIN &&
	    !(sample->detail & CONTENTION_MUTEX))
		return false;
	return sample->kind != STACKWELL_KIND_RUNNABLE &&
	       (!(sample->flags & STACKWELL_SAMPLE_UNFINISHED) || wait->runnable_ns);
}

static void pair(struct wait_writer *waits, struct wait_half *wait, const struct sample *waker)
{
	wait->sample.waker = (struct waker){
		.thread = waker->thread,
		.kernel_stack = waker->kernel_stack,
		.user_stack = waker->user_stack,
		.kernel_end = waker->kernel_end,
		.user_end = waker->user_end,
		.kind = waker->flags & STACKWELL_SAMPLE_INTERRUPT ? WAKER_INTERRUPT : WAKER_THREAD,
	};
	write_wait(waits, wait);
}

/* One wait for a lock can be woken several times. The last is nearest to how it ended. */
static void pair_or_keep(struct wait_writer *waits, struct wait_half *half)
{
	u32 *place = map_slot(&waits->places, start_of(half), half->tid);
	struct wait_half *other = *place ? &waits->kept.items[*place - 1] : NULL;

	if (!other || other->is_paired || (!is_waker(half) && !is_waker(other))) {
		*vector_push(&waits->kept) = *half;
		*place = waits->kept.count;
	} else if (is_waker(half) == is_waker(other)) {
		*other = half->sample.time > other->sample.time ? *half : *other;
	} else {
		pair(waits, is_waker(half) ? other : half,
		     is_waker(half) ? &half->sample : &other->sample);
		other->is_paired = true;
	}
}

void wait_writer_add(struct wait_writer *waits, const struct ring_sample *from,
		     const struct sample *sample, u32 depth)
{
	const struct stackwell_segment *throttled =
		ring_find_segment(from, STACKWELL_SEGMENT_THROTTLED);
	struct wait_half half = { *sample,
				  from->header->runnable_ns,
				  throttled ? throttled->address : 0,
				  from->header->tid,
				  depth,
				  .round = waits->round };

	if (is_waker(&half)) {
		half.tid = sample->detail;
		waits->latest_waking = MAX(waits->latest_waking, sample->time);
	} else if (waits->flags & STACKWELL_WAKERS && may_have_waker(&half)) {
		half.sample.waker.kind = WAKER_UNSEEN;
	} else {
		write_wait(waits, &half);
		return;
	}
	pair_or_keep(waits, &half);
}

/* Gives up on the waits from before the round @least, and on all but the newest @most halves. */
static void thin_out(struct wait_writer *waits, u64 least, size_t most)
{
	size_t count = waits->kept.count, unpaired = 0;

	if (!count)
		return;
	for (size_t i = 0; i < count; i++)
		unpaired += !waits->kept.items[i].is_paired;
	map_clear(&waits->places);
	waits->kept.count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct wait_half *half = &waits->kept.items[i];
		bool is_recent = is_waker(half) ? half->sample.time + MAX_WAKER_AGE_NS >
							  waits->latest_waking :
						  half->round >= least;

		if (half->is_paired)
			continue;
		if (unpaired-- <= most && is_recent) {
			waits->kept.items[waits->kept.count++] = *half;
			*map_slot(&waits->places, start_of(half), half->tid) = waits->kept.count;
		} else if (!is_waker(half)) {
			write_wait(waits, half);
		}
	}
}

void wait_writer_next_round(struct wait_writer *waits, bool is_behind)
{
	waits->round += !is_behind;
	thin_out(waits, waits->round - MIN(waits->round, ROUNDS_FOR_WAKER), MAX_KEPT);
}

void wait_writer_flush(struct wait_writer *waits)
{
	thin_out(waits, 0, 0);
}
