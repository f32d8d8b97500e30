// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>

#include "arch/arch.h"
#include "sampler.h"
#include "tasks.h"
#include "sources/unfinished.h"

void sw_unfinished_visit_threads(struct sampler *sampler,
				 void (*visit)(struct sampler *, struct task_struct *))
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		local_irq_disable();
		if (!thread->exit_state)
			visit(sampler, thread);
		local_irq_enable();
	}
	rcu_read_unlock();
}

static bool is_on_cpu(const struct task_struct *task)
{
#ifdef CONFIG_SMP
	/* Pairs with finish_task(), by when the switch out has been counted. */
	return smp_load_acquire(&task->on_cpu);
#else
	return task == current;
#endif
}

bool sw_unfinished_task_is_still(const struct task_struct *task, unsigned long switches)
{
	smp_rmb();
	return !is_on_cpu(task) && sw_task_switches(task) == switches;
}

bool sw_unfinished_read_user(struct sample *sample, struct stackwell_registers *registers)
{
	struct task_struct *task = sample->task;
	struct pt_regs *user = sw_task_runs_user_code(task) ? sw_task_saved_user_regs(task) : NULL;

	sample->record.flags |= STACKWELL_SAMPLE_UNFINISHED;
	if (!user || sample->sampler->config.flags & STACKWELL_NO_USER_FRAMES)
		return false;
	sample->record.isa = sw_arch_user_isa(user);
	/* This stands unless the reader walks the stack. */
	sample->record.user_end = STACKWELL_END_TASK_MOVED;
	sw_arch_user_registers(registers, user);
	return true;
}

void sw_unfinished_drop_kernel_chain(struct sample *sample)
{
	sample->kernel.count = 0;
	sample->kernel.markers = 0;
	if (sample->kernel.end != STACKWELL_END_ABSENT)
		sample->kernel.end = STACKWELL_END_TASK_MOVED;
}
