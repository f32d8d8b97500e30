/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between kernels in tasks, and in the contexts that they run in. */
#ifndef STACKWELL_COMPAT_TASKS_H
#define STACKWELL_COMPAT_TASKS_H

#include <linux/irq_work.h>
#include <linux/sched.h>
#include <linux/version.h>

#include "compat/features.h"

#ifdef HAVE_TASK_STATE
#define compat_task_state(task) READ_ONCE((task)->__state)
#else
#define compat_task_state(task) READ_ONCE((task)->state)
#endif

/* For sched_switch before 5.18. A waker on another CPU may have overwritten the state already. */
static inline unsigned int compat_state_at_switch(const struct task_struct *task)
{
	unsigned int state = compat_task_state(task);

	if (state != TASK_WAKING)
		return state;
	return task->sched_contributes_to_load ? TASK_UNINTERRUPTIBLE : TASK_INTERRUPTIBLE;
}

/*
 * From 5.18 a dead task's stack is freed after RCU, which no probe can tell. Before, its pi_lock
 * keeps a task from dying. Both need RCU and interrupts off.
 */
#define COMPAT_RCU_KEEPS_STACKS (LINUX_VERSION_CODE >= KERNEL_VERSION(5, 18, 0))

/* Returns whether @task has yet to exit. If so, its stack stays until compat_release_stack(). */
static inline bool compat_hold_stack(struct task_struct *task)
{
	if (!COMPAT_RCU_KEEPS_STACKS)
		raw_spin_lock(&task->pi_lock);
	return !READ_ONCE(task->exit_state);
}

/* Follows each compat_hold_stack(), whatever that has returned. */
static inline void compat_release_stack(struct task_struct *task)
{
	if (!COMPAT_RCU_KEEPS_STACKS)
		raw_spin_unlock(&task->pi_lock);
}

/* Before 5.17 the end of a longer name that it once had may follow its NUL. */
static inline void compat_copy_comm(char to[TASK_COMM_LEN], const struct task_struct *task)
{
	memcpy(to, task->comm, TASK_COMM_LEN);
	for (int i = 1; LINUX_VERSION_CODE < KERNEL_VERSION(5, 17, 0) && i < TASK_COMM_LEN; i++)
		to[i] = to[i - 1] ? to[i] : 0;
}

/* From 6.18 a cgroup's quota stops each thread by itself, on its way back to user mode. */
static inline bool compat_task_is_throttled(const struct task_struct *task)
{
#ifdef HAVE_TASK_THROTTLED
	return task->throttled;
#else
	return false;
#endif
}

/* As set_active_memcg() outside an interrupt, which before 5.14 a module could not call. */
static inline struct mem_cgroup *compat_charge_to(struct mem_cgroup *memcg)
{
#ifdef CONFIG_MEMCG
	swap(memcg, current->active_memcg);
#endif
	return memcg;
}

#ifndef HAVE_INTERRUPT_CONTEXT_LEVEL
static inline unsigned char interrupt_context_level(void)
{
	return in_nmi() ? 3 : hardirq_count() ? 2 : !!in_serving_softirq();
}
#endif

#ifndef IRQ_WORK_INIT_HARD
#define IRQ_WORK_INIT_HARD(function) \
	((struct irq_work){ .flags = ATOMIC_INIT(IRQ_WORK_HARD_IRQ), .func = (function) })
#endif

#endif
