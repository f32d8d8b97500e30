// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/mm.h>
#include <trace/events/sched.h>

#include <asm/syscall.h>

#include "arch/arch.h"
#include "sampler.h"
#include "tasks.h"

/* Leaves out the frames of what an interrupt has cut into. Returns whether there were any. */
static bool cut_at_interrupt(struct kernel_chain *chain)
{
	for (u32 i = 0; chain->markers && i < chain->count; i++) {
		if (chain->words[i] != STACKWELL_MARKER_INTERRUPT)
			continue;
		chain->count = i;
		chain->markers = 0;
		chain->end = STACKWELL_END_WHOLE;
		return true;
	}
	return false;
}

/*
 * A softirq that a thread runs as it enables them again is most often that thread's own work, as is
 * a packet that it has sent over loopback. An interrupt of user mode leaves no marker in a chain.
 */
static bool is_interrupts_work(struct kernel_chain *chain)
{
	if (in_task())
		return false;
	if (cut_at_interrupt(chain) || hardirq_count() || in_nmi() ||
	    chain->end != STACKWELL_END_WHOLE)
		return true;
	return sw_task_runs_user_code(current) &&
	       ARCH_SYSTEM_CALL(current, ARCH_SAVED_USER_REGS(current->stack)) < 0;
}

static void sample_waker(struct sampler *sampler, struct task_struct *woken, u64 start,
			 const struct call_site *site)
{
	u64 now = ktime_get_mono_fast_ns(), length = now > start ? now - start : 0;
	struct sample *sample;

	if (length < sampler->config.min_wait_ns ||
	    (in_task() && !sw_targets_can_see(&sampler->targets, current)))
		return;
	sample = sw_sample_begin(sampler, current, now, length);
	if (!sample)
		return;
	if (sw_sample_wants_kernel_walk(sample))
		sw_arch_walk_caller(&sample->kernel, site);
	if (is_interrupts_work(&sample->kernel) ||
	    !sw_targets_can_see(&sampler->targets, current)) {
		sample->record.flags = STACKWELL_SAMPLE_INTERRUPT;
		sample->record.pid = sample->record.tid = 0;
		sample->record.cgroup = 0;
		memset(sample->record.comm, 0, sizeof(sample->record.comm));
	}
	sample->record.kind = STACKWELL_KIND_WAKER;
	sample->record.address = start;
	sample->record.detail = task_pid_nr_ns(woken, sampler->targets.pid_ns);
	/* An interrupt to defer the walk to would cost more than most walks do. */
	sw_sample_finish(sample, PLACE_ANYWHERE);
}

/*
 * In the waker, which sched_wakeup need not be. Under the woken task's pi_lock and any locks of the
 * waker's, but not the run queue's: the wait may be beginning or ending on another CPU. So this
 * only reads its start, and a wrong one matches no wait.
 */
static void on_waking(void *data, struct task_struct *task)
{
	struct sampler *sampler = data;
	unsigned long interrupts;
	u64 start;

	if (task == current)
		return;
	local_irq_save(interrupts);
	if (sw_sampler_is_running(sampler)) {
		if (sw_off_cpu_find_sleep(sampler, task, &start))
			sample_waker(sampler, task, start, OWN_CALL_SITE);
		if (sw_locks_find_sleep(sampler, task, &start))
			sample_waker(sampler, task, start, OWN_CALL_SITE);
	}
	local_irq_restore(interrupts);
}

int sw_wakers_start(struct sampler *sampler)
{
	if (!(sampler->config.flags & STACKWELL_WAKERS))
		return 0;
	return HOOK_ATTACH(&sampler->waker_hook, sched_waking, on_waking, sampler);
}
