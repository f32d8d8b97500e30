/* SPDX-License-Identifier: GPL-2.0 */
/* Small questions about a task. They need RCU, or interrupts off. */
#ifndef STACKWELL_TASKS_H
#define STACKWELL_TASKS_H

#include <linux/hash.h>
#include <linux/mm_types.h>
#include <linux/ptrace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>

#include "arch/arch.h"
#include "compat/compat.h"

/* Threads of a process that never run its code. */
#ifdef PF_USER_WORKER
#define TASK_FLAGS_KERNEL_ONLY (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER)
#else
#define TASK_FLAGS_KERNEL_ONLY (PF_KTHREAD | PF_IO_WORKER)
#endif

static inline bool sw_task_runs_user_code(const struct task_struct *task)
{
	return READ_ONCE(task->mm) && !(task->flags & TASK_FLAGS_KERNEL_ONLY);
}

/* Tells one run of a program from every other. */
static inline u64 sw_task_image(const struct task_struct *task)
{
	const struct task_struct *leader = pid_alive(task) ? READ_ONCE(task->group_leader) : task;

	return (leader->start_time * GOLDEN_RATIO_64 + task->tgid) * GOLDEN_RATIO_64 +
	       task->self_exec_id;
}

/* task_pt_regs(), or NULL. For a task that may be exiting it needs compat_hold_stack(). */
static inline struct pt_regs *sw_task_saved_user_regs(const struct task_struct *task)
{
	void *stack = READ_ONCE(task->stack);

	return stack ? ARCH_SAVED_USER_REGS(stack) : NULL;
}

/*
 * The mm of @task's process for mmdrop(), or NULL. A full reference could be the last, and the
 * program's file would then stay busy after its parent had seen it exit. Not in an interrupt.
 */
static inline struct mm_struct *sw_task_grab_mm(struct task_struct *task)
{
	struct mm_struct *mm = NULL;
	struct task_struct *thread;

	if (!task || task->flags & PF_KTHREAD || !pid_alive(task))
		return NULL;
	for_each_thread(task, thread) {
		task_lock(thread);
		mm = thread->mm;
		if (mm)
			mmgrab(mm);
		task_unlock(thread);
		if (mm)
			break;
	}
	return mm;
}

#endif
