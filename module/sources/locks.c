// SPDX-License-Identifier: GPL-2.0
/* These probes run inside the locks' slow paths, so they wait for none. They may run in NMI. */
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <trace/events/lock.h>

#include "arch/arch.h"
#include "sampler.h"

#ifdef HAVE_LOCK_CONTENTION
#define DEFAULT_WAITS 8192
#define USUAL_BYTES_OF_WAIT SZ_2K

/* A wait ends in the task and at the nesting level that it began in, though not on that CPU. */
static unsigned long current_owner(void)
{
	return (unsigned long)current + interrupt_context_level();
}

struct lock_wait {
	const void *lock; /* NULL once it has ended */
	struct held_sample held;
};

static struct lock_wait *wait_at(struct sampler *sampler, int place)
{
	return (struct lock_wait *)sampler->locks.table.entries + place;
}

/* One wait can hold another: a rwlock's waiter first takes its spinlock. */
static struct lock_wait *find_wait(struct sampler *sampler, const void *lock)
{
	int place = -1;

	do {
		place = sw_wait_table_find(&sampler->locks.table, current_owner(), place);
	} while (place >= 0 && wait_at(sampler, place)->lock != lock);
	return place < 0 ? NULL : wait_at(sampler, place);
}

static struct lock_wait *claim_wait(struct sampler *sampler, const void *lock, u64 now)
{
	int place = sw_wait_table_claim(&sampler->locks.table, current_owner());
	struct lock_wait *wait;

	if (place < 0) {
		sw_sample_lose(sampler, STACKWELL_LOST_WAIT_TABLE);
		WRITE_ONCE(sampler->locks.has_overflowed, true);
		return NULL;
	}
	wait = wait_at(sampler, place);
	wait->held.owner = &sampler->locks.table.owners[place];
	wait->held.address = (unsigned long)lock;
	WRITE_ONCE(wait->held.start, now);
	/* Pairs with sw_locks_find_sleep(). */
	smp_store_release(&wait->lock, lock);
	return wait;
}

/* Its length is not known yet, so the waits that sleep are the ones that may overdraw the brake. */
static void begin_wait(struct sampler *sampler, const void *lock, u32 flags,
		       const struct call_site *site, bool interrupts_were_on)
{
	struct lock_wait *wait = find_wait(sampler, lock);
	bool sleeps = !(flags & LCB_F_SPIN), is_new = !wait;
	u64 now = ktime_get_mono_fast_ns();
	struct sample *sample;

	/* A mutex begins by spinning, and anew each time that it turns to sleeping, or back. */
	if (is_new && flags != LCB_F_MUTEX)
		wait = claim_wait(sampler, lock, now);
	if (!wait)
		return;
	WRITE_ONCE(wait->held.detail, flags);
	if (!is_new && !sw_held_was_braked(&wait->held))
		return;
	sample = sw_held_begin(sampler, &wait->held, now, sleeps ? U64_MAX : 0,
			       site->return_address);
	if (!sample)
		return;
	if (sw_sample_wants_kernel_walk(sample))
		sw_arch_walk_caller(&sample->kernel, site);
	if (interrupts_were_on && !in_nmi())
		sw_sample_finish(sample, PLACE_LIKE_AN_INTERRUPT);
	else
		sw_sample_finish(sample, sleeps ? PLACE_BEFORE_AN_INTERRUPT : PLACE_ANYWHERE);
}

bool sw_locks_find_sleep(struct sampler *sampler, struct task_struct *task, u64 *start)
{
	const struct wait_table *table = &sampler->locks.table;
	int place = -1;

	while (table->owners &&
	       (place = sw_wait_table_find(table, (unsigned long)task, place)) >= 0) {
		struct lock_wait *wait = wait_at(sampler, place);

		if (smp_load_acquire(&wait->lock) && !(READ_ONCE(wait->held.detail) & LCB_F_SPIN)) {
			*start = READ_ONCE(wait->held.start);
			return true;
		}
	}
	return false;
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
		begin_wait(sampler, lock, flags, OWN_CALL_SITE, !irqs_disabled_flags(interrupts));
	local_irq_restore(interrupts);
}

static void end_wait(struct sampler *sampler, struct lock_wait *wait, u64 now, u16 flags)
{
	WRITE_ONCE(wait->lock, NULL);
	sw_held_end(sampler, &wait->held, now, flags);
}

static void on_end(void *data, void *lock, int result)
{
	struct sampler *sampler = data;
	unsigned long interrupts;
	struct lock_wait *wait;

	local_irq_save(interrupts);
	if (sw_sampler_is_running(sampler)) {
		wait = find_wait(sampler, lock);
		if (wait)
			end_wait(sampler, wait, ktime_get_mono_fast_ns(),
				 result ? 0 : STACKWELL_SAMPLE_ACQUIRED);
		else if (is_wanted(sampler) && !READ_ONCE(sampler->locks.has_overflowed))
			atomic64_inc(&sampler->unpaired_waits);
	}
	local_irq_restore(interrupts);
}

int sw_locks_start(struct sampler *sampler)
{
	u32 size = sampler->config.max_waits ?: DEFAULT_WAITS;
	u64 bytes =
		max(min_t(u64, (u64)size * USUAL_BYTES_OF_WAIT, SZ_64M), sampler->config.ring_size);
	struct locks *locks = &sampler->locks;
	int error;

	if (!(sampler->config.flags & STACKWELL_KERNEL_LOCKS))
		return 0;
	error = sw_wait_table_init(&locks->table, size, sizeof(struct lock_wait));
	error = error ?: sw_held_init(&sampler->held_bodies, bytes);
	error = error ?: HOOK_ATTACH(&locks->hooks[0], contention_end, on_end, sampler);
	return error ?: HOOK_ATTACH(&locks->hooks[1], contention_begin, on_begin, sampler);
}

static void send_unfinished(struct sampler *sampler, int place)
{
	end_wait(sampler, wait_at(sampler, place), sampler->stopped_at,
		 STACKWELL_SAMPLE_UNFINISHED);
}

int sw_locks_stop(struct sampler *sampler)
{
	return sw_sampler_empty_table(sampler, &sampler->locks.table, send_unfinished);
}

void sw_locks_deinit(struct sampler *sampler)
{
	sw_wait_table_deinit(&sampler->locks.table);
	sw_held_deinit(&sampler->held_bodies);
}
#else
int sw_locks_start(struct sampler *sampler)
{
	return 0;
}

bool sw_locks_find_sleep(struct sampler *sampler, struct task_struct *task, u64 *start)
{
	return false;
}

int sw_locks_stop(struct sampler *sampler)
{
	return 0;
}

void sw_locks_deinit(struct sampler *sampler)
{
}
#endif
