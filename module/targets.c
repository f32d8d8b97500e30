// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <trace/events/sched.h>

#include "alloc.h"
#include "targets.h"

#define PID_BITMAP_BYTES (BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long))

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct targets *targets = data;
	bool is_process = child->pid == child->tgid;

	assign_bit(child->pid, targets->processes,
		   targets->inherits && is_process && sw_targets_follow(targets, parent));
	assign_bit(child->pid, targets->threads,
		   targets->inherits && !is_process && test_bit(parent->pid, targets->threads));
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *program)
{
	struct targets *targets = data;

	/* A thread that calls exec takes over the id of its process. */
	if (task == READ_ONCE(targets->command) || test_bit(old_pid, targets->threads))
		set_bit(task->tgid, targets->inherits ? targets->processes : targets->threads);
	else
		clear_bit(task->pid, targets->threads);
	/* A setuid program's exec removes them. Older kernels have an array here. */
	if (targets->scope == STACKWELL_SCOPE_COMMAND && sw_targets_follow(targets, task) &&
	    !memchr_inv((__force void *)&task->perf_event_ctxp, 0, sizeof(task->perf_event_ctxp)))
		atomic64_inc(&targets->without_events);
}

/* On failure, sw_targets_deinit() undoes what was done. */
int sw_targets_init(struct targets *targets, const struct stackwell_config *config,
		    struct pid_namespace *pid_ns)
{
	int error;

	targets->scope = config->scope;
	targets->inherits = !(config->flags & STACKWELL_NO_INHERIT);
	targets->pid_ns = pid_ns;
	if (!zalloc_cpumask_var(&targets->cpus, GFP_SAMPLER))
		return -ENOMEM;
	if (config->scope == STACKWELL_SCOPE_CPUS)
		return 0;
	targets->processes = kvzalloc(2 * PID_BITMAP_BYTES, GFP_SAMPLER);
	if (!targets->processes)
		return -ENOMEM;
	targets->threads = (void *)targets->processes + PID_BITMAP_BYTES;
	error = HOOK_ATTACH(&targets->hooks[0], sched_process_fork, on_fork, targets);
	return error ?: HOOK_ATTACH(&targets->hooks[1], sched_process_exec, on_exec, targets);
}

void sw_targets_deinit(struct targets *targets)
{
	if (sw_hooks_detach(targets->hooks, ARRAY_SIZE(targets->hooks)))
		sw_hooks_synchronize();
	kvfree(targets->processes);
	free_cpumask_var(targets->cpus);
	if (targets->command)
		put_task_struct(targets->command);
	while (targets->nr_cgroups)
		cgroup_put(targets->cgroups[--targets->nr_cgroups]);
}

struct task_struct *sw_targets_get_task(const struct targets *targets, s32 id)
{
	struct task_struct *task;

	rcu_read_lock();
	task = id > 0 ? get_pid_task(find_pid_ns(id, targets->pid_ns), PIDTYPE_PID) : NULL;
	rcu_read_unlock();
	return task;
}

/* Returns how many there are, and takes the first @room of them. */
static int take_threads(const struct targets *targets, struct task_struct **threads, int room)
{
	struct task_struct *process, *thread;
	int count = 0;

	if (targets->command) {
		threads[0] = get_task_struct(targets->command);
		return 1;
	}
	rcu_read_lock();
	for_each_process_thread(process, thread) {
		if (sw_targets_follow(targets, thread) && count++ < room)
			threads[count - 1] = get_task_struct(thread);
	}
	rcu_read_unlock();
	return count;
}

int sw_targets_get_threads(const struct targets *targets, struct task_struct ***threads)
{
	for (int room = 64, count;; room = 2 * count) {
		*threads = kvmalloc_array(room, sizeof(**threads), GFP_SAMPLER);
		if (!*threads)
			return -ENOMEM;
		count = take_threads(targets, *threads, room);
		if (count <= room)
			return count;
		while (room)
			put_task_struct((*threads)[--room]);
		kvfree(*threads);
	}
}

static int add_task(struct targets *targets, const struct stackwell_target *target)
{
	bool is_process = target->type == STACKWELL_TARGET_PROCESS;
	struct task_struct *task;

	if (targets->scope == STACKWELL_SCOPE_CPUS ||
	    (targets->scope == STACKWELL_SCOPE_COMMAND && (!is_process || targets->command)))
		return -EINVAL;
	task = sw_targets_get_task(targets, target->id);
	if (!task)
		return -ESRCH;
	targets->has_tasks = true;
	if (targets->scope == STACKWELL_SCOPE_COMMAND) {
		WRITE_ONCE(targets->command, task);
		return 0;
	}
	if (is_process)
		set_bit(task->tgid, targets->processes);
	else
		set_bit(task->pid, targets->threads);
	put_task_struct(task);
	return 0;
}

static int add_target_cpu(struct targets *targets, s32 cpu)
{
	if (targets->scope == STACKWELL_SCOPE_COMMAND || (u32)cpu >= nr_cpu_ids)
		return -EINVAL;
	if (!cpu_present(cpu))
		return -ENODEV;
	cpumask_set_cpu(cpu, targets->cpus);
	targets->has_cpus = true;
	return 0;
}

static int add_cgroup(struct targets *targets, s32 fd)
{
	struct cgroup *cgroup;

	if (targets->nr_cgroups == STACKWELL_MAX_CGROUP_TARGETS)
		return -ENOSPC;
#ifdef CONFIG_CGROUPS
	cgroup = cgroup_get_from_fd(fd);
#else
	cgroup = ERR_PTR(-EOPNOTSUPP);
#endif
	if (IS_ERR(cgroup))
		return PTR_ERR(cgroup);
	targets->cgroups[targets->nr_cgroups++] = cgroup;
	return 0;
}

int sw_targets_add(struct targets *targets, const struct stackwell_target *target)
{
	if (target->reserved)
		return -EINVAL;
	switch (target->type) {
	case STACKWELL_TARGET_PROCESS:
	case STACKWELL_TARGET_THREAD:
		return add_task(targets, target);
	case STACKWELL_TARGET_CPU:
		return add_target_cpu(targets, target->id);
	case STACKWELL_TARGET_CGROUP:
		return add_cgroup(targets, target->id);
	default:
		return -EINVAL;
	}
}
