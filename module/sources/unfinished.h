/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Samples of threads that are still waiting at STOP. Nothing holds such a thread still, so what
 * is read of it counts only if it is seen not to have moved meanwhile.
 */
#ifndef STACKWELL_UNFINISHED_H
#define STACKWELL_UNFINISHED_H

#include "sample/sample.h"

/* Visits every living thread, with interrupts off for one at a time. */
void sw_unfinished_visit_threads(struct sampler *sampler,
				 void (*visit)(struct sampler *, struct task_struct *));

static inline unsigned long sw_task_switches(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

/* Whether @task has been off the CPUs since it had made @switches. Ordered after earlier reads. */
bool sw_unfinished_task_is_still(const struct task_struct *task, unsigned long switches);
/* Marks @sample as unfinished. Returns whether it has a user part, which starts at @registers. */
bool sw_unfinished_read_user(struct sample *sample, struct stackwell_registers *registers);
/* For a thread that has moved during the walk. */
void sw_unfinished_drop_kernel_chain(struct sample *sample);

#endif
