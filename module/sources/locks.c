// SPDX-License-Identifier: GPL-2.0
/* These probes run inside the locks' slow paths, so they take none. They may run in NMI. */
#include <linux/ktime.h>
#include <trace/events/lock.h>

#include "arch/arch.h"
#include "sampler.h"
#include "sources/unfinished.h"

#define DEFAULT_WAITS 8192
#define SAVED_WORDS 60

struct lock_wait {
	const void *lock;
	u64 start;
	u32 flags;
	bool ended_after_stop;
	/* Walked at the beginning where it can be: at the end, others are waiting for us. */
	u8 kernel_end; /* or ABSENT */
	u8 count;
	u8 markers;
	u64 words[SAVED_WORDS];
};

/* A wait ends in the task and at the nesting level that it began in, though not on that CPU. */
static unsigned long current_owner(void)
{
	return (unsigned long)current + interrupt_context_level();
}

static struct lock_wait *wait_at(struct sampler *sampler, int place)
{
	return (struct lock_wait *)sampler->locks.table.entries + place;
}

/* One wait can hold another: a rwlock's waiter first takes its spinlock. */
static int find_wait(struct sampler *sampler, const void *lock)
{
	int place = -1;

	do {
		place = sw_wait_table_find(&sampler->locks.table, current_owner(), place);
	} while (place >= 0 && wait_at(sampler, place)->lock != lock);
	return place;
}

static void save_kernel_chain(struct sampler *sampler, struct lock_wait *wait, unsigned long caller)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];
	struct kernel_chain chain = { .words = wait->words };

	/* With a threshold, most waits never need one. */
	if (sampler->config.min_wait_ns || !cpu ||
	    !sw_brake_allows(&cpu->brake, BRAKE_WALKS, wait->start))
		return;
	sw_sample_limit_kernel_chain(sampler, &chain, SAVED_WORDS - 8);
	chain.max_markers = min(chain.max_markers, 8U);
	sw_arch_walk_caller(&chain, caller);
	if (chain.end != STACKWELL_END_MAX_STACK && chain.end != STACKWELL_END_MAX_CONTEXTS) {
		wait->kernel_end = chain.end;
		wait->count = chain.count;
		wait->markers = chain.markers;
	}
	sw_sampler_charge(cpu, BRAKE_WALKS, wait->start, ktime_get_mono_fast_ns());
}

static void begin_wait(struct sampler *sampler, const void *lock, u32 flags, unsigned long caller)
{
	int place = find_wait(sampler, lock);
	struct lock_wait *wait;

	/* A mutex begins anew each time that it turns from spinning to sleeping, or back. */
	if (place >= 0) {
		wait_at(sampler, place)->flags = flags;
		return;
	}
	/* A mutex begins by spinning, so this wait is older than the recording, or was lost. */
	if (flags == LCB_F_MUTEX)
		return;
	place = sw_wait_table_claim(&sampler->locks.table, current_owner());
	if (place < 0) {
		sw_sample_lose(sampler, STACKWELL_LOST_WAIT_TABLE);
		WRITE_ONCE(sampler->locks.has_overflowed, true);
		return;
	}
	wait = wait_at(sampler, place);
	wait->lock = lock;
	wait->flags = flags;
	wait->ended_after_stop = false;
	wait->start = ktime_get_mono_fast_ns();
	wait->kernel_end = STACKWELL_END_ABSENT;
	save_kernel_chain(sampler, wait, caller);
}

/* Returns NULL if the wait is too short, or the sample is lost. */
static struct sample *sample_wait(struct sampler *sampler, struct task_struct *task,
				  const struct lock_wait *wait, u64 now)
{
	u64 length = max(now, wait->start) - wait->start;
	struct sample *sample;

	if (length < sampler->config.min_wait_ns)
		return NULL;
	sample = sw_sample_begin_wait(sampler, task, now, length);
	if (!sample)
		return NULL;
	sample->record.kind = STACKWELL_KIND_LOCK;
	sample->record.time = wait->start;
	sample->record.weight = length;
	sample->record.address = (unsigned long)wait->lock;
	sample->record.detail = wait->flags;
	return sample;
}

/* Returns whether there was one. */
static bool use_saved_chain(struct sample *sample, const struct lock_wait *wait)
{
	if (wait->kernel_end == STACKWELL_END_ABSENT || !sample->sampler->max_contexts)
		return false;
	for (u32 i = 0; i < wait->count; i++)
		sample->kernel.words[i] = wait->words[i];
	sample->kernel.count = wait->count;
	sample->kernel.markers = wait->markers;
	sample->kernel.end = wait->kernel_end;
	return true;
}

static void send_wait(struct sampler *sampler, const struct lock_wait *wait, bool acquired,
		      unsigned long caller)
{
	struct sample *sample = sample_wait(sampler, current, wait, ktime_get_mono_fast_ns());

	if (!sample)
		return;
	sample->record.ip = caller;
	if (acquired)
		sample->record.flags |= STACKWELL_SAMPLE_ACQUIRED;
	if (!use_saved_chain(sample, wait) && sw_sample_wants_kernel_walk(sample))
		sw_arch_walk_caller(&sample->kernel, caller);
	sw_sample_finish(sample, in_nmi() ? SAMPLE_WALK_LATER : SAMPLE_WALK_BRIEFLY);
}

static bool is_wanted(struct sampler *sampler)
{
	return sw_targets_include_cpu(&sampler->targets, smp_processor_id()) &&
	       sw_targets_include_task(&sampler->targets, current);
}

static void on_begin(void *data, void *lock, unsigned int flags)
{
	struct sampler *sampler = data;
	unsigned long interrupts;

	local_irq_save(interrupts);
	if (sw_sampler_is_running(sampler) && is_wanted(sampler))
		begin_wait(sampler, lock, flags, _RET_IP_);
	local_irq_restore(interrupts);
}

static void end_wait(struct sampler *sampler, const void *lock, bool acquired, unsigned long caller)
{
	int place = find_wait(sampler, lock);

	if (place >= 0) {
		send_wait(sampler, wait_at(sampler, place), acquired, caller);
		sw_wait_table_release(&sampler->locks.table, place);
	} else if (is_wanted(sampler) && !READ_ONCE(sampler->locks.has_overflowed)) {
		atomic64_inc(&sampler->unpaired_waits);
	}
}

static void end_wait_after_stop(struct sampler *sampler, const void *lock)
{
	int place = find_wait(sampler, lock);

	if (place < 0)
		return;
	WRITE_ONCE(wait_at(sampler, place)->ended_after_stop, true);
	/* Pairs with send_unfinished(): it sees this if it sees the thread move on. */
	smp_wmb();
}

static void on_end(void *data, void *lock, int result)
{
	struct sampler *sampler = data;
	unsigned long interrupts;

	local_irq_save(interrupts);
	if (sw_sampler_is_running(sampler))
		end_wait(sampler, lock, !result, _RET_IP_);
	else
		end_wait_after_stop(sampler, lock);
	local_irq_restore(interrupts);
}

int sw_locks_start(struct sampler *sampler)
{
	u32 size = sampler->config.max_waits ?: DEFAULT_WAITS;
	struct locks *locks = &sampler->locks;
	int error;

	if (!(sampler->config.flags & STACKWELL_KERNEL_LOCKS))
		return 0;
	error = sw_wait_table_init(&locks->table, size, sizeof(struct lock_wait));
	error = error ?: HOOK_ATTACH(&locks->hooks[0], contention_end, on_end, sampler);
	return error ?: HOOK_ATTACH(&locks->hooks[1], contention_begin, on_begin, sampler);
}

static void send_unfinished(struct sampler *sampler, struct task_struct *task,
			    const struct lock_wait *wait)
{
	struct sample *sample = sample_wait(sampler, task, wait, sampler->stopped_at);
	unsigned long switches = sw_task_switches(task);
	struct stackwell_registers registers = {};
	bool has_user;

	if (!sample)
		return;
	has_user = sw_unfinished_read_user(sample, &registers);
	if (!use_saved_chain(sample, wait) && sw_sample_wants_kernel_walk(sample)) {
		smp_rmb();
		sw_arch_walk_blocked(&sample->kernel, task);
		if (!sw_unfinished_task_is_still(task, switches) ||
		    READ_ONCE(wait->ended_after_stop))
			sw_unfinished_drop_kernel_chain(sample);
	}
	smp_rmb();
	sw_sample_finish_blocked(
		sample, has_user && !READ_ONCE(wait->ended_after_stop) ? &registers : NULL);
}

/* Only the thread's own: a wait in an interrupt is a short one. */
static void send_all_unfinished(struct sampler *sampler, struct task_struct *task)
{
	int place = -1;

	while ((place = sw_wait_table_find(&sampler->locks.table, (unsigned long)task, place)) >= 0)
		send_unfinished(sampler, task, wait_at(sampler, place));
}

void sw_locks_send_unfinished(struct sampler *sampler)
{
	if (sampler->locks.table.owners)
		sw_unfinished_visit_threads(sampler, send_all_unfinished);
}
