/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The cgroups of samples. A short job's is removed before the reader could look its id up, so the
 * path goes through the ring. All of this needs interrupts off, and may run in NMI.
 */
#ifndef STACKWELL_CGROUPS_H
#define STACKWELL_CGROUPS_H

#include <linux/cgroup.h>

#include "sample/ring.h"

/* The ids that one ring's reader has the paths of. */
struct told_cgroups {
	u64 ids[STACKWELL_NR_CGROUP_PLACES];
};

#ifdef CONFIG_CGROUPS
static inline u64 sw_cgroup_id(struct task_struct *task)
{
	return cgroup_id(task_dfl_cgroup(task));
}
#else
static inline u64 sw_cgroup_id(struct task_struct *task)
{
	return 0;
}
#endif

/* Of the cgroup that @task is in now, if the ring has room. Returns whether to wake the reader. */
bool sw_cgroup_send_path(struct told_cgroups *told, struct ring *ring, struct task_struct *task);

#endif
