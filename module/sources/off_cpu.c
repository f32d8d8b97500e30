// SPDX-License-Identifier: GPL-2.0
/*
 * Switching out only notes the time. A blocked thread's stacks do not change, so they are walked
 * when it comes back and the length is known: the kernel's at the switch, and the user's in an
 * interrupt just after, when the scheduler has let go of its lock.
 */
#include <linux/ktime.h>
#include <linux/mm.h>
#include <trace/events/sched.h>
#include <uapi/linux/futex.h>

#include <asm/syscall.h>
#include <asm/unistd.h>

#include "arch/arch.h"
#include "sampler.h"
#include "tasks.h"

#define DEFAULT_WAITS 65536
/* In the 32-bit ABIs of both x86 and arm. */
#define NARROW_FUTEX 240
#define NARROW_FUTEX_TIME64 422

struct wait {
	u64 start;
	u64 woken; /* or 0 */
	u64 throttled; /* since when, or 0 */
	u64 futex;
	u64 cpu_time; /* the thread's, at the start */
	u32 operation;
	u8 kind;
	bool was_there; /* before START: the thread may have run, or blocked, unseen */
	unsigned long switches; /* the thread's count of them, which stays while it waits */
};

static unsigned long switches_of(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

static struct wait *wait_at(struct sampler *sampler, int place)
{
	return (struct wait *)sampler->off_cpu.table.entries + place;
}

static int find_wait(struct sampler *sampler, struct task_struct *task)
{
	return sw_wait_table_find(&sampler->off_cpu.table, (unsigned long)task, -1);
}

/* One that was noted before START for a thread that was running, or for a dead one. */
static void forget_wait(struct sampler *sampler, struct task_struct *task)
{
	int place = find_wait(sampler, task);

	if (unlikely(place >= 0))
		sw_wait_table_release(&sampler->off_cpu.table, place);
}

static bool waits_on_futex(struct task_struct *task, struct wait *wait)
{
	struct pt_regs *user = sw_task_runs_user_code(task) ? sw_task_saved_user_regs(task) : NULL;
	unsigned long arguments[6];
	int number;

	if (!user)
		return false;
	number = ARCH_SYSTEM_CALL(task, user);
	if (ARCH_ISA.word == 8 && sw_arch_user_isa(user) == ARCH_ISA.id ?
		    number != __NR_futex :
		    number != NARROW_FUTEX && number != NARROW_FUTEX_TIME64)
		return false;
	/* On mips this reads the stack of a 32-bit program. */
	pagefault_disable();
	syscall_get_arguments(task, user, arguments);
	pagefault_enable();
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
	else if (sampler->config.flags & STACKWELL_FUTEXES && state & TASK_INTERRUPTIBLE &&
		 waits_on_futex(task, wait))
		wait->kind = STACKWELL_KIND_FUTEX;
	else
		wait->kind = STACKWELL_KIND_SLEEP;
	return wait->kind == STACKWELL_KIND_FUTEX || sampler->config.flags & STACKWELL_OFF_CPU;
}

/* Under the run queue's lock, for a thread that is runnable. Returns @now if it is, or else 0. */
static u64 check_throttling(struct sampler *sampler, struct task_struct *task, u64 now)
{
	struct sampler_cpu *cpu = sampler->cpus[task_cpu(task)];

	if (!(sampler->config.flags & STACKWELL_THROTTLING))
		return 0;
	return sw_is_throttled(task, cpu ? &cpu->throttlings : NULL, now) ? now : 0;
}

static void begin_wait(struct sampler *sampler, struct task_struct *task, unsigned int state,
		       u64 now, bool was_there)
{
	struct wait wait = { .start = now, .was_there = was_there };
	int place;

	/* Any thread's may be the only sign that its group's others are throttled. */
	if (state == TASK_RUNNING && !was_there)
		wait.throttled = check_throttling(sampler, task, now);
	if (!task->pid || !sw_targets_include_cpu(&sampler->targets, task_cpu(task)) ||
	    !sw_targets_include_task(&sampler->targets, task) ||
	    !classify(sampler, task, state, &wait))
		return;
	wait.cpu_time = READ_ONCE(task->se.sum_exec_runtime);
	place = sw_wait_table_claim(&sampler->off_cpu.table, (unsigned long)task);
	if (place < 0) {
		sw_sample_lose(sampler, STACKWELL_LOST_WAIT_TABLE);
		return;
	}
	memcpy(wait_at(sampler, place), &wait, offsetof(struct wait, switches));
	/* Pairs with sw_off_cpu_find_sleep(), to which the place's former wait is not this one. */
	smp_store_release(&wait_at(sampler, place)->switches, switches_of(task));
}

bool sw_off_cpu_find_sleep(struct sampler *sampler, struct task_struct *task, u64 *start)
{
	int place = sampler->off_cpu.table.owners ? find_wait(sampler, task) : -1;
	const struct wait *wait;

	if (place < 0)
		return false;
	wait = wait_at(sampler, place);
	if (smp_load_acquire(&wait->switches) != switches_of(task))
		return false;
	*start = READ_ONCE(wait->start);
	return READ_ONCE(wait->kind) != STACKWELL_KIND_RUNNABLE;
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
	sample = sw_sample_begin(sampler, task, now, end - wait->start);
	if (!sample)
		return NULL;
	sample->record.kind = wait->kind;
	sample->record.time = wait->start;
	sample->record.weight = woken - wait->start;
	sample->record.runnable_ns = end - woken;
	sample->record.address = wait->futex;
	sample->record.detail = wait->operation;
	if (wait->throttled)
		sample->trailer = (struct stackwell_segment){ wait->throttled, 0,
							      STACKWELL_SEGMENT_THROTTLED };
	if (sw_sample_wants_kernel_walk(sample))
		sw_arch_walk_blocked(&sample->kernel, task);
	return sample;
}

/* As @task comes back: its group may have been throttled while it was in the queue. */
static void recall_throttling(struct sampler *sampler, struct task_struct *task, struct wait *wait)
{
	struct sampler_cpu *cpu = sampler->cpus[task_cpu(task)];
	u64 runnable_since = wait->kind == STACKWELL_KIND_RUNNABLE ? wait->start : wait->woken;
	u64 time = cpu && runnable_since ? sw_last_throttling(task, &cpu->throttlings) : 0;

	if (!wait->throttled && time > runnable_since)
		wait->throttled = time;
}

/* Under the run queue's lock. */
#ifdef HAVE_SWITCH_STATE
static void on_switch(void *data, bool preempted, struct task_struct *previous,
		      struct task_struct *next, unsigned int state)
{
#else
static void on_switch(void *data, bool preempted, struct task_struct *previous,
		      struct task_struct *next)
{
	unsigned int state = compat_state_at_switch(previous);
#endif
	struct sampler *sampler = data;
	struct sample *sample;
	int place;
	u64 now;

	if (!sw_sampler_is_running(sampler))
		return;
	now = ktime_get_mono_fast_ns();
	if (previous->pid)
		forget_wait(sampler, previous);
	/* A pending signal keeps a task running that meant to sleep. */
	if (state != TASK_DEAD)
		begin_wait(sampler, previous,
			   preempted || compat_task_state(previous) == TASK_RUNNING ? TASK_RUNNING :
										      state,
			   now, false);

	place = next->pid ? find_wait(sampler, next) : -1;
	if (place < 0)
		return;
	recall_throttling(sampler, next, wait_at(sampler, place));
	sample = sample_wait(sampler, next, wait_at(sampler, place), now);
	sw_wait_table_release(&sampler->off_cpu.table, place);
	if (sample)
		sw_sample_finish(sample, PLACE_BEFORE_AN_INTERRUPT);
}

/* Under the run queue's lock, unless an interrupt wakes the very thread that it has stopped. */
static void on_wakeup(void *data, struct task_struct *task)
{
	struct sampler *sampler = data;
	int place =
		task != current && sw_sampler_is_running(sampler) ? find_wait(sampler, task) : -1;
	struct wait *wait;

	if (place < 0)
		return;
	wait = wait_at(sampler, place);
	if (wait->was_there && wait->kind == STACKWELL_KIND_RUNNABLE)
		wait->kind = STACKWELL_KIND_SLEEP;
	if (wait->kind == STACKWELL_KIND_RUNNABLE || wait->woken)
		return;
	wait->woken = ktime_get_mono_fast_ns();
	wait->throttled = check_throttling(sampler, task, wait->woken);
}

/* Under the run queue's lock. */
static void on_new_task(void *data, struct task_struct *task)
{
	struct sampler *sampler = data;

	if (!sw_sampler_is_running(sampler))
		return;
	forget_wait(sampler, task);
	begin_wait(sampler, task, TASK_RUNNING, ktime_get_mono_fast_ns(), false);
}

static bool note_thread(struct sampler *sampler, struct task_struct *task)
{
	begin_wait(sampler, task, compat_task_state(task), ktime_get_mono_fast_ns(), true);
	return true;
}

/*
 * With interrupts off for one at a time, until @visit returns false. Returns whether it never did.
 */
static bool visit_threads(struct sampler *sampler,
			  bool (*visit)(struct sampler *, struct task_struct *))
{
	struct task_struct *process, *thread;
	bool goes_on = true;

	rcu_read_lock();
	for_each_process_thread(process, thread) {
		local_irq_disable();
		if (compat_hold_stack(thread))
			goes_on = goes_on && visit(sampler, thread);
		compat_release_stack(thread);
		local_irq_enable();
	}
	rcu_read_unlock();
	return goes_on;
}

int sw_off_cpu_start(struct sampler *sampler)
{
	u32 size = sampler->config.max_waits ?: DEFAULT_WAITS;
	struct off_cpu *waits = &sampler->off_cpu;
	int error;

	if (!(sampler->config.flags & (STACKWELL_OFF_CPU | STACKWELL_FUTEXES)))
		return 0;
	error = sw_wait_table_init(&waits->table, size, sizeof(struct wait));
	error = error ?: HOOK_ATTACH(&waits->hooks[0], sched_switch, on_switch, sampler);
	error = error ?: HOOK_ATTACH(&waits->hooks[1], sched_wakeup, on_wakeup, sampler);
	error = error ?: HOOK_ATTACH(&waits->hooks[2], sched_wakeup_new, on_new_task, sampler);
	/* The sampler is not running yet, so nothing else writes to the table. */
	if (!error)
		visit_threads(sampler, note_thread);
	return error;
}

/* Whether @task has been off the CPUs since it had made @switches. Ordered after earlier reads. */
static bool is_still(const struct task_struct *task, unsigned long switches)
{
	smp_rmb();
#ifdef CONFIG_SMP
	/* Pairs with finish_task(), by when the switch out has been counted. */
	if (smp_load_acquire(&task->on_cpu))
		return false;
#endif
	return task != current && switches_of(task) == switches;
}

/*
 * Between being noted and START, a thread may have woken or blocked unseen. No switch of it has
 * been seen since, so it has either run or waited all along, and its CPU time tells which.
 */
static bool has_waited_throughout(struct sampler *sampler, struct task_struct *task,
				  struct wait *wait)
{
	if (READ_ONCE(task->se.sum_exec_runtime) - wait->cpu_time >
	    (sampler->stopped_at - wait->start) / 2)
		return false;
	return wait->kind != STACKWELL_KIND_RUNNABLE ||
	       (is_still(task, switches_of(task)) &&
		classify(sampler, task, compat_task_state(task), wait));
}

/* Nothing holds the thread still, so what is read of it counts only if it has not moved since. */
static void finish_blocked(struct sample *sample, const struct wait *wait)
{
	struct task_struct *task = sample->task;
	struct pt_regs *user = sw_task_runs_user_code(task) ? sw_task_saved_user_regs(task) : NULL;
	bool has_user = user && !(sample->sampler->config.flags & STACKWELL_NO_USER_FRAMES);
	struct stackwell_registers registers = {};

	sample->record.flags |= STACKWELL_SAMPLE_UNFINISHED;
	if (has_user) {
		sample->record.isa = sw_arch_user_isa(user);
		/* This stands unless the reader walks the stack. */
		sample->record.user_end = STACKWELL_END_TASK_MOVED;
		sw_arch_user_registers(&registers, user);
	}
	if (!is_still(task, wait->switches)) {
		has_user = false;
		sample->kernel.count = sample->kernel.markers = 0;
		if (sample->kernel.end != STACKWELL_END_ABSENT)
			sample->kernel.end = STACKWELL_END_TASK_MOVED;
	}
	sw_sample_finish_blocked(sample, has_user ? &registers : NULL);
}

static bool send_unfinished(struct sampler *sampler, struct task_struct *task)
{
	int place = find_wait(sampler, task);
	struct sample *sample = NULL;

	if (place < 0 || sw_sampler_must_pause(sampler))
		return place < 0;
	if (!wait_at(sampler, place)->was_there ||
	    has_waited_throughout(sampler, task, wait_at(sampler, place)))
		sample = sample_wait(sampler, task, wait_at(sampler, place), sampler->stopped_at);
	if (sample)
		finish_blocked(sample, wait_at(sampler, place));
	sw_wait_table_release(&sampler->off_cpu.table, place);
	return true;
}

/* A thread that was noted as runnable may have been running, and so not have waited at all. */
static void count_departed(struct sampler *sampler, int place)
{
	const struct wait *wait = wait_at(sampler, place);

	if (!(wait->was_there && wait->kind == STACKWELL_KIND_RUNNABLE) &&
	    sampler->stopped_at >= wait->start + sampler->config.min_wait_ns)
		sw_sample_lose(sampler, STACKWELL_LOST_THREAD_GONE);
	sw_wait_table_release(&sampler->off_cpu.table, place);
}

int sw_off_cpu_stop(struct sampler *sampler)
{
	if (sampler->off_cpu.table.owners && !visit_threads(sampler, send_unfinished))
		return -EAGAIN;
	return sw_sampler_empty_table(sampler, &sampler->off_cpu.table, count_departed);
}

void sw_off_cpu_deinit(struct sampler *sampler)
{
	sw_wait_table_deinit(&sampler->off_cpu.table);
}
