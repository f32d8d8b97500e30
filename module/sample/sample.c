// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/uaccess.h>

#include "sampler.h"
#include "sample/stack_copy.h"
#include "tasks.h"
#include "walk/user_walk.h"

enum {
	SAMPLE_FREE,
	SAMPLE_BUSY,
	SAMPLE_WAITING, /* deferred, and complete but for its user part */
};

static void count_loss(struct sampler_cpu *cpu, enum stackwell_loss cause)
{
	local64_inc(&cpu->lost[cause]);
}

void sw_sample_lose(struct sampler *sampler, enum stackwell_loss cause)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];

	if (cpu) {
		local64_inc(&cpu->taken);
		count_loss(cpu, cause);
	} else {
		atomic64_inc(&sampler->lost_on_new_cpus);
	}
}

void sw_sample_limit_kernel_chain(const struct sampler *sampler, struct kernel_chain *chain,
				  u32 room)
{
	chain->count = 0;
	chain->markers = 0;
	chain->max_frames = min(sampler->config.max_stack, room);
	/* The part itself counts as one context. */
	chain->max_markers = sampler->max_contexts ? sampler->max_contexts - 1 : 0;
	chain->end = STACKWELL_END_ABSENT;
}

static void describe_task(struct stackwell_sample *record, const struct sampler *sampler,
			  struct task_struct *task)
{
	if (likely(sampler->targets.pid_ns == &init_pid_ns)) {
		record->pid = task->tgid;
		record->tid = task->pid;
	} else {
		record->pid = task_tgid_nr_ns(task, sampler->targets.pid_ns);
		record->tid = task_pid_nr_ns(task, sampler->targets.pid_ns);
	}
	memcpy(record->comm, task->comm, sizeof(record->comm));
	if (task->flags & PF_VCPU)
		record->flags |= STACKWELL_SAMPLE_GUEST;
}

struct sample *sw_sample_begin_wait(struct sampler *sampler, struct task_struct *task, u64 now,
				    u64 length)
{
	u64 paid_until = now + min_t(u64, length, BRAKE_WINDOW_NS);
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];
	struct cpu_buffers *buffers = __this_cpu_read(sw_cpu_buffers);
	enum brake_account account = BRAKE_WALKS;
	struct sample *sample;

	/* A CPU that is being taken down runs no more irq_work. */
	if (unlikely(!cpu || !buffers || !cpu_online(smp_processor_id()))) {
		sw_sample_lose(sampler, STACKWELL_LOST_NESTED);
		return NULL;
	}
	local64_inc(&cpu->taken);
	if (unlikely(!sw_brake_allows(&cpu->brake, account, paid_until))) {
		account = BRAKE_BARE_SAMPLES;
		if (!sw_brake_allows(&cpu->brake, account, paid_until)) {
			count_loss(cpu, STACKWELL_LOST_BUDGET);
			return NULL;
		}
	}
	/* A breakpoint or a tracepoint in what we call enters again at the same level. */
	sample = &buffers->levels[interrupt_context_level()];
	if (unlikely(READ_ONCE(sample->state) != SAMPLE_FREE)) {
		count_loss(cpu, STACKWELL_LOST_NESTED);
		return NULL;
	}
	WRITE_ONCE(sample->state, SAMPLE_BUSY);
	barrier();

	sample->record = (struct stackwell_sample){
		.header = { .type = STACKWELL_RECORD_SAMPLE,
			    .header_size = sizeof(sample->record) },
		.time = now,
		.slot = STACKWELL_NO_SLOT,
	};
	describe_task(&sample->record, sampler, task);
	sw_sample_limit_kernel_chain(sampler, &sample->kernel, MAX_KERNEL_FRAMES);
	sample->sampler = sampler;
	sample->cpu = cpu;
	sample->task = task;
	sample->began_at = now;
	sample->account = account;
	sample->user_registers_unsaved = false;
	return sample;
}

bool sw_sample_wants_kernel_walk(struct sample *sample)
{
	const struct sampler *sampler = sample->sampler;

	if (sampler->config.flags & STACKWELL_NO_KERNEL_FRAMES) {
		sample->record.ip = 0;
		return false;
	}
	if (!sampler->config.max_stack)
		sample->kernel.end = STACKWELL_END_MAX_STACK;
	else if (!sampler->max_contexts)
		sample->kernel.end = STACKWELL_END_MAX_CONTEXTS;
	else if (sample->account != BRAKE_WALKS)
		sample->kernel.end = STACKWELL_END_BUDGET;
	return sample->kernel.end == STACKWELL_END_ABSENT;
}

static void end_kernel_part(struct sample *sample)
{
	struct stackwell_sample *record = &sample->record;
	struct kernel_chain *kernel = &sample->kernel;

	if (kernel->end == STACKWELL_END_MAX_STACK &&
	    kernel->max_frames < sample->sampler->config.max_stack)
		kernel->end = STACKWELL_END_BUDGET;
	if (kernel->count)
		record->ip = kernel->words[0];
	if (kernel->end == STACKWELL_END_ABSENT)
		record->flags |= STACKWELL_SAMPLE_USER;
	record->nr_kernel = kernel->count;
	record->kernel_end = kernel->end;
}

static u32 size_before_user_part(const struct sample *sample)
{
	return sizeof(sample->record) + sample->kernel.count * sizeof(u64);
}

static __always_inline void copy_words(u64 *to, const u64 *from, u32 count)
{
	for (; count >= 4; count -= 4, to += 4, from += 4) {
		to[0] = from[0];
		to[1] = from[1];
		to[2] = from[2];
		to[3] = from[3];
	}
	while (count--)
		*to++ = *from++;
}

/* The @user_bytes of the user part are in place. */
static void publish(struct sample *sample, u32 user_bytes)
{
	struct ring *ring = &sample->cpu->ring;
	struct stackwell_sample *to = sw_ring_next_record(ring);

	sample->record.header.size = size_before_user_part(sample) + user_bytes;
	*to = sample->record;
	copy_words((u64 *)(to + 1), sample->kernel.words, sample->kernel.count);
	local64_inc(&sample->cpu->delivered);
	if (sw_ring_commit(ring, sample->record.header.size,
			   sample->record.flags & STACKWELL_SAMPLE_STACK_COPY))
		irq_work_queue(&sample->sampler->wake_reader);
}

static bool deliver(struct sample *sample, const u64 *user_words, u32 count)
{
	struct ring *ring = &sample->cpu->ring;
	u32 before = size_before_user_part(sample);

	if (unlikely(sw_ring_room(ring) < before + count * sizeof(u64))) {
		count_loss(sample->cpu, STACKWELL_LOST_RING_FULL);
		return false;
	}
	copy_words(sw_ring_next_record(ring) + before, user_words, count);
	publish(sample, count * sizeof(u64));
	return true;
}

/* Hands the sample, with the user words that it has so far, to sw_sample_finish_deferred(). */
static bool defer(struct cpu_buffers *buffers, const struct sample *sample)
{
	struct pt_regs *user = sw_arch_saved_user_regs(sample->task->stack);

	for (struct sample *copy = buffers->deferred; copy < buffers->deferred + MAX_DEFERRED;
	     copy++) {
		u64 *words = copy->kernel.words;

		if (cmpxchg_local(&copy->state, SAMPLE_FREE, SAMPLE_BUSY) != SAMPLE_FREE)
			continue;
		copy->record = sample->record;
		copy->kernel = sample->kernel;
		copy->kernel.words = words;
		copy->sampler = sample->sampler;
		copy->cpu = sample->cpu;
		copy->task = sample->task;
		copy->account = sample->account;
		copy->user_pc = instruction_pointer(user);
		copy->user_sp = user_stack_pointer(user);
		copy_words(words, sample->kernel.words, sample->kernel.count);
		copy_words(words + sample->kernel.count, buffers->env.walk.words,
			   sample->record.nr_user);
		barrier();
		WRITE_ONCE(copy->state, SAMPLE_WAITING);
		irq_work_queue(&buffers->finish_deferred);
		return true;
	}
	return false;
}

/* Returns whether the sample is dealt with. A quarter of the ring is left to other samples. */
static noinline bool deliver_stack_copy(struct cpu_buffers *buffers, struct sample *sample,
					bool brief)
{
	struct ring *ring = &sample->cpu->ring;
	u32 before = size_before_user_part(sample), size;
	s64 room = sw_ring_room(ring) - ring->size / 4 - before;
	struct copy_request request = { .ring = ring, .offset = before };
	bool is_whole;

	room = min_t(s64, room, sample->sampler->config.max_stack_copy);
	if (room < (s64)MIN_STACK_COPY || !sample->record.space)
		return false;
	request.room = brief ? min_t(s64, room, BRIEF_COPY_BYTES) : room;
	request.holes = brief ? BRIEF_COPY_HOLES : MAX_COPY_HOLES;
	if (!brief && sample->sampler->config.flags & STACKWELL_READER_KEEPS_BLOCKS)
		request.kept = sample->cpu->kept_blocks;
	size = sw_stack_copy(&buffers->env, &request, &is_whole);
	if (brief && !is_whole && defer(buffers, sample))
		return true;
	sample->record.flags |= STACKWELL_SAMPLE_STACK_COPY;
	sample->record.nr_user = 0;
	publish(sample, size);
	return true;
}

static void walk_and_deliver(struct cpu_buffers *buffers, struct sample *sample, bool brief)
{
	struct stackwell_sample *record = &sample->record;
	struct user_walk walk = sw_user_walk(buffers, sample, brief);

	if (unlikely(record->user_end == STACKWELL_END_TABLE_NOT_READY) &&
	    deliver_stack_copy(buffers, sample, brief))
		return;
	if (brief && record->user_end == STACKWELL_END_BUDGET && record->nr_user &&
	    defer(buffers, sample))
		return;
	if (deliver(sample, buffers->env.walk.words, record->nr_user) && walk.memo)
		sw_memos_update(&sample->cpu->memos, walk.memo, &buffers->env, walk.delta);
}

static bool own(struct cpu_buffers *buffers)
{
	/* What interrupts between the test and the store is over before this goes on. */
	if (READ_ONCE(buffers->owned))
		return false;
	WRITE_ONCE(buffers->owned, true);
	pagefault_disable();
	return true;
}

static void disown(struct cpu_buffers *buffers)
{
	pagefault_enable();
	WRITE_ONCE(buffers->owned, false);
}

/* Returns the time. */
static u64 charge_and_free(struct sample *sample)
{
	u64 now = ktime_get_mono_fast_ns();

	sw_sampler_charge(sample->cpu, sample->account, sample->began_at, now);
	barrier();
	WRITE_ONCE(sample->state, SAMPLE_FREE);
	return now;
}

void sw_sample_finish(struct sample *sample, enum sample_haste haste)
{
	struct cpu_buffers *buffers = __this_cpu_read(sw_cpu_buffers);
	bool has_user_part = sw_task_runs_user_code(sample->task);
	bool can_walk = has_user_part && sample->task == current &&
			!sample->user_registers_unsaved && sw_pages_are_reachable();

	end_kernel_part(sample);
	/* This stands unless the walk takes place. */
	if (has_user_part && !(sample->sampler->config.flags & STACKWELL_NO_USER_FRAMES))
		sample->record.user_end = sample->account == BRAKE_WALKS ?
						  STACKWELL_END_TASK_MOVED :
						  STACKWELL_END_BUDGET;
	if (sample->record.user_end == STACKWELL_END_TASK_MOVED &&
	    (haste == SAMPLE_WALK_LATER || !can_walk) && defer(buffers, sample))
		goto out;
	if (unlikely(!own(buffers))) {
		if (!defer(buffers, sample))
			count_loss(sample->cpu, STACKWELL_LOST_NESTED);
		goto out;
	}
	if (can_walk)
		walk_and_deliver(buffers, sample, haste != SAMPLE_WALK_NOW);
	else
		deliver(sample, NULL, 0);
	disown(buffers);
out:
	charge_and_free(sample);
}

void sw_sample_finish_blocked(struct sample *sample, const struct stackwell_registers *user)
{
	struct cpu_buffers *buffers = __this_cpu_read(sw_cpu_buffers);

	end_kernel_part(sample);
	if (user)
		sample->record.flags |= STACKWELL_SAMPLE_STACK_COPY;
	if (own(buffers)) {
		deliver(sample, (const u64 *)user, user ? sizeof(*user) / sizeof(u64) : 0);
		disown(buffers);
	} else {
		count_loss(sample->cpu, STACKWELL_LOST_NESTED);
	}
	/* Not charged: there is one for each thread, and the brake would cut most of them. */
	barrier();
	WRITE_ONCE(sample->state, SAMPLE_FREE);
}

/* A sample of user mode may slip by a few instructions; that is as true a stack as the other. */
static bool can_still_walk(const struct sample *sample)
{
	struct pt_regs *user = sw_arch_saved_user_regs(current->stack);

	if (sample->task != current || !sw_task_runs_user_code(current))
		return false;
	return sample->record.flags & STACKWELL_SAMPLE_USER ||
	       (instruction_pointer(user) == sample->user_pc &&
		user_stack_pointer(user) == sample->user_sp);
}

void sw_sample_finish_deferred(struct irq_work *work)
{
	struct cpu_buffers *buffers = container_of(work, struct cpu_buffers, finish_deferred);
	u64 now = ktime_get_mono_fast_ns();

	/* An owner has interrupts off, so there can be none here. */
	if (WARN_ON_ONCE(!own(buffers)))
		return;
	for (int i = 0; i < MAX_DEFERRED; i++) {
		struct sample *sample = &buffers->deferred[i];

		if (READ_ONCE(sample->state) != SAMPLE_WAITING)
			continue;
		barrier();
		sample->began_at = now;
		if (can_still_walk(sample)) {
			sample->record.nr_user = 0;
			walk_and_deliver(buffers, sample, false);
		} else {
			deliver(sample, sample->kernel.words + sample->kernel.count,
				sample->record.nr_user);
		}
		now = charge_and_free(sample);
	}
	disown(buffers);
}
