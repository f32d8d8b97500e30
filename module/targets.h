/* SPDX-License-Identifier: GPL-2.0 */
/* Which tasks and CPUs a sampler is about. */
#ifndef STACKWELL_TARGETS_H
#define STACKWELL_TARGETS_H

#include <linux/cgroup.h>
#include <linux/cpumask.h>
#include <linux/pid_namespace.h>
#include <linux/stackwell.h>

#include "sources/tracepoints.h"

struct targets {
	enum stackwell_scope scope;
	bool inherits; /* what a followed task starts is followed too */
	struct pid_namespace *pid_ns; /* the opener's: tasks that it cannot see are left out */
	bool has_cpus;
	cpumask_var_t cpus;
	struct cgroup *cgroups[STACKWELL_MAX_CGROUP_TARGETS];
	u32 nr_cgroups;

	/* A bit for each pid. It is set or cleared as a task is born, so reuse does no harm. */
	unsigned long *processes;
	unsigned long *threads;
	bool has_tasks;
	struct task_struct *command;
	atomic64_t without_events; /* programs that they ran with no perf event left */
	struct hook hooks[2];
};

int sw_targets_init(struct targets *targets, const struct stackwell_config *config,
		    struct pid_namespace *pid_ns);
void sw_targets_deinit(struct targets *targets);
int sw_targets_add(struct targets *targets, const struct stackwell_target *target);
/* Returns the task that has this id for the opener, with a reference; or NULL. */
struct task_struct *sw_targets_get_task(const struct targets *targets, s32 id);
/*
 * Returns how many threads are followed now, or the command if there is one; or an error. Each has
 * a reference, and *@threads is for kvfree().
 */
int sw_targets_get_threads(const struct targets *targets, struct task_struct ***threads);

/* These need interrupts off or RCU, and may run in NMI. */
static inline bool sw_targets_include_cpu(const struct targets *targets, int cpu)
{
	return !targets->has_cpus || cpumask_test_cpu(cpu, targets->cpus);
}

static inline bool sw_targets_follow(const struct targets *targets, const struct task_struct *task)
{
	return test_bit(task->tgid, targets->processes) || test_bit(task->pid, targets->threads);
}

static inline bool sw_targets_can_see(const struct targets *targets, struct task_struct *task)
{
	return targets->pid_ns == &init_pid_ns || !task->pid ||
	       task_pid_nr_ns(task, targets->pid_ns);
}

static inline bool sw_targets_include_cgroup(const struct targets *targets,
					     struct task_struct *task)
{
	for (u32 i = 0; i < targets->nr_cgroups; i++) {
		if (task_under_cgroup_hierarchy(task, targets->cgroups[i]))
			return true;
	}
	return !targets->nr_cgroups;
}

static inline bool sw_targets_include_task(const struct targets *targets, struct task_struct *task)
{
	if (targets->scope != STACKWELL_SCOPE_CPUS && !sw_targets_follow(targets, task))
		return false;
	return sw_targets_include_cgroup(targets, task) && sw_targets_can_see(targets, task);
}

#endif
