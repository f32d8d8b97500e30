/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a runnable thread waits for its cgroup's CPU quota. The scheduler keeps its own flag for
 * that private, but a group that it throttles is taken off its parent's queue while its threads
 * stay on the group's. All of this needs the lock of the thread's run queue.
 */
#ifndef STACKWELL_THROTTLING_H
#define STACKWELL_THROTTLING_H

#include <linux/hash.h>
#include <linux/sched.h>

#include "compat/compat.h"

#define THROTTLINGS_BITS 4

/*
 * The latest that one CPU has seen of each group. They tell of the threads that were not running.
 */
struct throttlings {
	struct throttling {
		const struct sched_entity *group; /* only to compare with */
		u64 time;
	} seen[1 << THROTTLINGS_BITS];
};

#ifdef CONFIG_CFS_BANDWIDTH
#define GROUP_OF(entity) ((entity)->parent)
#else
#define GROUP_OF(entity) NULL
#endif

/* Notes it in @throttlings, unless that is NULL. */
static inline bool sw_is_throttled(const struct task_struct *task, struct throttlings *throttlings,
				   u64 now)
{
	const struct sched_entity *group = task->se.on_rq ? GROUP_OF(&task->se) : NULL;

	while (group && group->on_rq)
		group = GROUP_OF(group);
	if (group && throttlings)
		throttlings->seen[hash_ptr(group, THROTTLINGS_BITS)] =
			(struct throttling){ group, now };
	return group || compat_task_is_throttled(task);
}

/* When one of its groups was last seen to be throttled, or 0. */
static inline u64 sw_last_throttling(const struct task_struct *task,
				     const struct throttlings *throttlings)
{
	const struct sched_entity *group = task->se.on_rq ? GROUP_OF(&task->se) : NULL;
	u64 time = 0;

	for (; group; group = GROUP_OF(group)) {
		const struct throttling *seen =
			&throttlings->seen[hash_ptr(group, THROTTLINGS_BITS)];

		if (seen->group == group)
			time = max(time, seen->time);
	}
	return time;
}

#endif
