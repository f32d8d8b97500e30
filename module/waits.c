// SPDX-License-Identifier: GPL-2.0
/*
 * Switching out only notes the time. A blocked thread's stacks do not change, so they are walked
 * when it comes back and the length is known: the kernel's at the switch, and the user's in an
 * interrupt just after, when the scheduler has let go of its lock.
 */
#include <linux/sched/signal.h>
#include <linux/ktime.h>
#include <trace/events/sched.h>
#include <uapi/linux/futex.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "arch/arch.h"
#include "sampler.h"
#include "tasks.h"

#define DEFAULT_WAITS 65536
/* In the 32-bit ABIs of both x86 and arm. */
#define COMPAT_FUTEX 240
#define COMPAT_FUTEX_TIME64 422

struct wait {
	u64 start;
	u64 woken; /* or 0 */
	u64 futex;
	unsigned long switches; /* the thread's count of them, which stays while it waits */
	u32 operation;
	u8 kind;
	bool was_there; /* before START: the thread may have run, or blocked, unseen */
};

static struct wait *wait_at(struct sampler *sampler, int place)
{
	return (struct wait *)sampler->waits.table.entries + place;
}

static int find_wait(struct sampler *sampler, struct task_struct *task)
{
	return wait_table_find(&sampler->waits.table, (unsigned long)task, -1);
}

static bool waits_on_futex(struct task_struct *task, struct wait *wait)
{
	struct pt_regs *user = task_runs_user_code(task) ? task_saved_user_regs(task) : NULL;
	unsigned long arguments[6];
	int number;

	if (!user)
		return false;
	number = syscall_get_nr(task, user);
	if (arch_user_isa(user) == ARCH_ISA.id ?
		    number != __NR_futex :
		    number != COMPAT_FUTEX && number != COMPAT_FUTEX_TIME64)
		return false;
	syscall_get_arguments(task, user, arguments);
	switch (arguments[1] & FUTEX_CMD_MASK & U32_MAX) {
	case FUTEX_WAIT:
	case FUTEX_WAIT_BITSET:
	case FUTEX_WAIT_REQUEUE_PI:
	case FUTEX_LOCK_PI:
	case FUTEX_LOCK_PI2:
		wait->futex = arguments[0];
		wait->operation = arguments[1];
		return true;
	default:
		return false;
	}
}

/* Returns whether such a wait is wanted. */
static bool classify(const struct sampler *sampler, struct task_struct *task, unsigned int state,
		     struct wait *wait)
{
	wait->futex = 0;
	wait->operation = 0;
	if (state == TASK_RUNNING)
		wait->kind = STACKWELL_KIND_RUNNABLE;
	else if ((state & TASK_IDLE) == TASK_UNINTERRUPTIBLE)
		wait->kind = STACKWELL_KIND_DISK;
	else if (sampler->config.flags & STACKWELL_FUTEXES && waits_on_futex(task, wait))
		wait->kind = STACKWELL_KIND_FUTEX;
	else
		wait->kind = STACKWELL_KIND_SLEEP;
	return wait->kind == STACKWELL_KIND_FUTEX || sampler->config.flags & STACKWELL_OFF_CPU;
}

static void begin_wait(struct sampler *sampler, struct task_struct *task, unsigned int state,
		       u64 now, bool was_there)
{
	struct wait wait = { .start = now, .was_there = was_there };
	int place;

	if (!task->pid || !targets_include_cpu(&sampler->targets, task_cpu(task)) ||
	    !targets_include_task(&sampler->targets, task) ||
	    !classify(sampler, task, state, &wait))
		return;
	wait.switches = task->nvcsw + task->nivcsw;
	place = wait_table_claim(&sampler->waits.table, (unsigned long)task);
	if (place < 0)
		sample_lose(sampler, STACKWELL_LOST_WAIT_TABLE);
	else
		*wait_at(sampler, place) = wait;
}

/* Returns NULL if the wait is too short, or the sample is lost. */
static struct sample *sample_wait(struct sampler *sampler, struct task_struct *task,
				  const struct wait *wait, u64 now)
{
	u64 end = max(now, wait->start);
	u64 woken = wait->woken ? clamp(wait->woken, wait->start, end) : end;
	struct sample *sample;

	/* The entry may be that of a task which had this address, and died unseen. */
	if (end - wait->start < sampler->config.min_wait_ns ||
	    (wait->was_there && task->start_time > wait->start))
		return NULL;
	sample = sample_begin(sampler, task, now);
	if (!sample)
		return NULL;
	sample->record.kind = wait->kind;
	sample->record.time = wait->start;
	sample->record.weight = woken - wait->start;
	sample->record.runnable_ns = end - woken;
	sample->record.address = wait->futex;
	sample->record.detail = wait->operation;
	if (sample_wants_kernel_walk(sample))
		arch_walk_blocked(&sample->kernel, task);
	return sample;
}

/* Under the run queue's lock. */
static void on_switch(void *data, bool preempted, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
	struct sampler *sampler = data;
	struct sample *sample;
	int place;
	u64 now;

	if (!sampler_is_running(sampler))
		return;
	now = ktime_get_mono_fast_ns();
	place = previous->pid ? find_wait(sampler, previous) : -1;
	if (unlikely(place >= 0))
		wait_table_release(&sampler->waits.table, place);
	/* A pending signal keeps a task running that meant to sleep. */
	if (state != TASK_DEAD)
		begin_wait(sampler, previous,
			   preempted || task_is_running(previous) ? TASK_RUNNING : state, now,
			   false);

	place = next->pid ? find_wait(sampler, next) : -1;
	if (place < 0)
		return;
	sample = sample_wait(sampler, next, wait_at(sampler, place), now);
	wait_table_release(&sampler->waits.table, place);
	if (sample)
		sample_finish(sample, SAMPLE_WALK_LATER);
}

/* Under the run queue's lock. */
static void on_wakeup(void *data, struct task_struct *task)
{
	struct sampler *sampler = data;
	int place = sampler_is_running(sampler) ? find_wait(sampler, task) : -1;
	struct wait *wait;

	if (place < 0)
		return;
	wait = wait_at(sampler, place);
	if (wait->was_there && wait->kind == STACKWELL_KIND_RUNNABLE)
		wait->kind = STACKWELL_KIND_SLEEP;
	if (wait->kind != STACKWELL_KIND_RUNNABLE && !wait->woken)
		wait->woken = ktime_get_mono_fast_ns();
}

/* Visits every thread, with interrupts off for one at a time. */
static void for_all_threads(struct sampler *sampler,
			    void (*visit)(struct sampler *, struct task_struct *))
{
	struct task_struct *process, *thread;

	rcu_read_lock();
	for_each_process_thread(process, thread)
	{
		local_irq_disable();
		if (!thread->exit_state)
			visit(sampler, thread);
		local_irq_enable();
	}
	rcu_read_unlock();
}

static void note_thread(struct sampler *sampler, struct task_struct *task)
{
	begin_wait(sampler, task, READ_ONCE(task->__state), ktime_get_mono_fast_ns(), true);
}

int waits_start(struct sampler *sampler)
{
	struct waits *waits = &sampler->waits;
	int error;

	if (!(sampler->config.flags & (STACKWELL_OFF_CPU | STACKWELL_FUTEXES)))
		return 0;
	error = wait_table_init(&waits->table, sampler->config.max_waits ?: DEFAULT_WAITS, sizeof(struct wait)) ?:
			PROBE_ATTACH(&waits->probes[0], sched_switch, on_switch, sampler) ?:
			PROBE_ATTACH(&waits->probes[1], sched_wakeup, on_wakeup, sampler);
	/* The sampler is not running yet, so nothing else writes to the table. */
	if (!error)
		for_all_threads(sampler, note_thread);
	return error;
}

static unsigned long count_switches(const struct task_struct *task)
{
	unsigned long count = READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);

	/* What is read of the task between two calls was read between their two results. */
	smp_rmb();
	return count;
}

static bool is_on_cpu(const struct task_struct *task)
{
#ifdef CONFIG_SMP
	return smp_load_acquire(&task->on_cpu);
#else
	return task == current;
#endif
}

static void send_unfinished(struct sampler *sampler, struct task_struct *task)
{
	struct pt_regs *user = task_runs_user_code(task) ? task_saved_user_regs(task) : NULL;
	unsigned long switches = count_switches(task);
	struct stackwell_registers registers = {};
	int place = find_wait(sampler, task);
	bool moved = is_on_cpu(task);
	struct sample *sample;
	struct wait *wait;

	if (place < 0)
		return;
	wait = wait_at(sampler, place);
	if (wait->was_there && wait->kind == STACKWELL_KIND_RUNNABLE &&
	    (moved || !classify(sampler, task, READ_ONCE(task->__state), wait)))
		return;
	sample = sample_wait(sampler, task, wait, sampler->stopped_at);
	if (!sample)
		return;
	sample->record.flags |= STACKWELL_SAMPLE_UNFINISHED;
	if (sampler->config.flags & STACKWELL_NO_USER_FRAMES)
		user = NULL;
	if (user) {
		sample->record.isa = arch_user_isa(user);
		sample->record.user_end = STACKWELL_END_TASK_MOVED;
		arch_user_registers(&registers, user);
	}
	smp_rmb();
	if (moved || is_on_cpu(task) || count_switches(task) != switches ||
	    switches != wait->switches) {
		sample->kernel.count = 0;
		if (sample->kernel.end != STACKWELL_END_ABSENT)
			sample->kernel.end = STACKWELL_END_TASK_MOVED;
		user = NULL;
	}
	sample_finish_blocked(sample, user ? &registers : NULL);
}

void waits_send_unfinished(struct sampler *sampler)
{
	for_all_threads(sampler, send_unfinished);
}
