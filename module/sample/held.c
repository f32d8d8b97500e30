// SPDX-License-Identifier: GPL-2.0
#include "alloc.h"
#include "sample/buffers.h"
#include "sampler.h"

#define CHUNK_BYTES 504U

struct chunk {
	u64 next;
	u8 bytes[CHUNK_BYTES];
};

int sw_held_init(struct held_bodies *bodies, u64 bytes)
{
	if (!sw_memory_claim(&bodies->claim, bytes, 0))
		return -ENOMEM;
	bodies->count = bytes / sizeof(struct chunk);
	bodies->chunks = kvmalloc(bytes, GFP_SAMPLER);
	bodies->used = kvcalloc(BITS_TO_LONGS(bodies->count), sizeof(long), GFP_SAMPLER);
	return bodies->chunks && bodies->used ? 0 : -ENOMEM;
}

void sw_held_deinit(struct held_bodies *bodies)
{
	kvfree(bodies->chunks);
	kvfree(bodies->used);
	sw_memory_unclaim(&bodies->claim);
}

/* Gives back the chunks of @size bytes from @index on, and copies those unless @to is NULL. */
static void take_body(struct held_bodies *bodies, u32 index, u32 size, void *to)
{
	for (u32 done = 0; done < size; done += CHUNK_BYTES) {
		u32 next = bodies->chunks[index].next;

		if (to)
			memcpy(to + done, bodies->chunks[index].bytes,
			       min(size - done, CHUNK_BYTES));
		clear_bit_unlock(index, bodies->used);
		index = next;
	}
}

/* Each CPU begins its search at a place of its own. */
static bool put_body(struct held_bodies *bodies, u32 *first, const void *from, u32 size)
{
	u32 index = bodies->count / nr_cpu_ids * smp_processor_id(), last = 0;

	for (u32 done = 0; done < size; done += CHUNK_BYTES) {
		do {
			index = find_next_zero_bit(bodies->used, bodies->count, index);
			if (index == bodies->count)
				index = find_first_zero_bit(bodies->used, bodies->count);
			if (index == bodies->count) {
				take_body(bodies, *first, done, NULL);
				return false;
			}
		} while (test_and_set_bit_lock(index, bodies->used));
		if (done)
			bodies->chunks[last].next = index;
		else
			*first = index;
		memcpy(bodies->chunks[index].bytes, from + done, min(size - done, CHUNK_BYTES));
		last = index;
	}
	return true;
}

/* Returns where the record goes, or NULL if the sample is lost. */
static struct stackwell_sample *reserve(struct sampler *sampler, struct held_sample *held,
					bool owns_buffers)
{
	struct sampler_cpu *cpu = sw_sampler_this_cpu(sampler);
	enum stackwell_loss cause;

	if (cpu && owns_buffers)
		sw_sampler_tell_cgroup(sampler, cpu, held->record.cgroup, current);
	if (!cpu) {
		cause = STACKWELL_LOST_NO_CPU;
	} else if (held->record.kernel_end == STACKWELL_END_BUDGET &&
		   !(held->flags & STACKWELL_SAMPLE_UNFINISHED) &&
		   !sw_brake_allows(&cpu->brake, BRAKE_BARE_SAMPLES, held->end,
				    held->end - held->start)) {
		cause = STACKWELL_LOST_BUDGET;
	} else if (!owns_buffers) {
		cause = STACKWELL_LOST_NESTED;
	} else if (sw_ring_room(&cpu->ring) >= held->record.header.size) {
		return sw_ring_next_record(&cpu->ring);
	} else {
		cause = STACKWELL_LOST_RING_FULL;
	}
	sw_sample_lose(sampler, cause);
	return NULL;
}

static void arrive(struct sampler *sampler, struct held_sample *held, bool owns_buffers)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];
	struct stackwell_sample *record = &held->record, *to = NULL;

	if (!atomic_dec_and_test(&held->missing))
		return;
	if (held->end - held->start >= sampler->config.min_wait_ns)
		to = reserve(sampler, held, owns_buffers);
	take_body(&sampler->held_bodies, held->first_chunk, record->header.size - sizeof(*record),
		  to ? to + 1 : NULL);
	if (to) {
		record->kind = STACKWELL_KIND_LOCK;
		record->time = held->start;
		record->weight = held->end - held->start;
		record->address = held->address;
		record->detail = held->detail;
		record->flags |= held->flags;
		*to = *record;
		local64_inc(&cpu->taken);
		sw_sampler_commit(sampler, cpu, record->header.size, held->is_urgent);
	}
	/* Pairs with the next owner's cmpxchg(). */
	smp_store_release(held->owner, 0);
}

static void drop_chain(struct stackwell_sample *record, enum stackwell_end end, bool has_user_part)
{
	record->header.size = sizeof(*record);
	record->flags &= ~STACKWELL_SAMPLE_STACK_COPY;
	record->nr_kernel = record->nr_user = 0;
	record->kernel_end = end;
	record->user_end = has_user_part ? end : STACKWELL_END_ABSENT;
}

struct sample *sw_held_begin(struct sampler *sampler, struct held_sample *held, u64 now,
			     u64 overdraft, u64 ip)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];
	bool may_walk = !cpu || sw_brake_allows(&cpu->brake, BRAKE_WALKS, now, overdraft);
	enum stackwell_loss unused;
	struct sample *sample = may_walk ? sw_sample_claim(sampler, current, now, &unused) : NULL;

	atomic_set(&held->missing, sample ? 2 : 1);
	held->is_urgent = false;
	if (sample) {
		sample->held = held;
		sample->record.ip = ip;
		return sample;
	}
	sw_sample_init_record(&held->record, sampler, current, now);
	held->record.ip = ip;
	drop_chain(&held->record, may_walk ? STACKWELL_END_NO_ROOM : STACKWELL_END_BUDGET,
		   sw_sample_has_user_part(sampler, current));
	return NULL;
}

bool sw_held_was_braked(struct held_sample *held)
{
	return atomic_read_acquire(&held->missing) == 1 &&
	       held->record.kernel_end == STACKWELL_END_BUDGET;
}

void sw_held_fill(struct sample *sample, const void *body)
{
	struct held_sample *held = sample->held;
	struct stackwell_sample *record = &held->record;

	*record = sample->record;
	held->is_urgent = sample->is_urgent;
	if (!body || !put_body(&sample->sampler->held_bodies, &held->first_chunk, body,
			       record->header.size - sizeof(*record)))
		drop_chain(record, STACKWELL_END_NO_ROOM, record->user_end != STACKWELL_END_ABSENT);
	/* Only a deferred walk can be the last to come, and it owns the buffers. */
	arrive(sample->sampler, held, true);
}

void sw_held_end(struct sampler *sampler, struct held_sample *held, u64 now, u16 flags)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];
	enum brake_account account = sw_held_was_braked(held) ? BRAKE_BARE_SAMPLES : BRAKE_WALKS;
	struct cpu_buffers *buffers = __this_cpu_read(sw_cpu_buffers);
	bool owns_buffers = buffers && sw_buffers_own(buffers);

	held->end = max(now, held->start);
	held->flags = flags;
	arrive(sampler, held, owns_buffers);
	if (owns_buffers)
		sw_buffers_disown(buffers);
	if (cpu && !(flags & STACKWELL_SAMPLE_UNFINISHED))
		sw_sampler_charge(cpu, account, now, ktime_get_mono_fast_ns());
}
