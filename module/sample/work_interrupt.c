// SPDX-License-Identifier: GPL-2.0
#include <linux/hrtimer.h>
#include <linux/irq_work.h>

#include "compat/compat.h"
#include "sample/work_interrupt.h"

/* A timer is set some microseconds ahead at the least. An emulated one can take longer. */
#define MAX_WAIT_NS (250 * NSEC_PER_USEC)

static DEFINE_PER_CPU(struct hrtimer, timers);

static enum hrtimer_restart run_work(struct hrtimer *timer)
{
	irq_work_run();
	return HRTIMER_NORESTART;
}

void sw_work_interrupt_module_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		compat_hrtimer_setup(per_cpu_ptr(&timers, cpu), run_work, CLOCK_MONOTONIC,
				     HRTIMER_MODE_ABS_PINNED_HARD);
}

void sw_work_interrupt_module_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		hrtimer_cancel(per_cpu_ptr(&timers, cpu));
}

bool sw_work_interrupt_raise(bool may_use_timers)
{
	struct hrtimer *timer = this_cpu_ptr(&timers);
	u64 deadline;

	lockdep_assert_irqs_disabled();
	if (!may_use_timers || hrtimer_resolution != HIGH_RES_NSEC ||
	    !cpu_online(smp_processor_id()) || timer->base->cpu_base->hang_detected)
		return false;
	if (!hrtimer_is_queued(timer))
		hrtimer_start(timer, 0, HRTIMER_MODE_ABS_PINNED_HARD);
	/* The timers' interrupt looks for more that are due before it ends. */
	if (timer->base->cpu_base->in_hrtirq)
		return true;
	deadline = ktime_get_mono_fast_ns() + MAX_WAIT_NS;
	while (!ARCH_INTERRUPT_IS_PENDING && ktime_get_mono_fast_ns() < deadline)
		cpu_relax();
	return ARCH_INTERRUPT_IS_PENDING;
}
