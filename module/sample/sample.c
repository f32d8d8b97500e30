// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "sample/encode.h"
#include "sample/work_interrupt.h"
#include "sampler.h"
#include "tasks.h"
#include "walk/user_walk.h"

enum {
	SAMPLE_FREE,
	SAMPLE_BUSY,
	SAMPLE_WAITING, /* deferred, and complete but for its user part */
};

enum walk_time {
	WALK_NOW,
	WALK_BRIEFLY, /* within a small budget, and again later if that is not enough */
	WALK_LATER, /* once interrupts are on again */
	WALK_NEVER,
};

void sw_sample_lose(struct sampler *sampler, enum stackwell_loss cause)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];

	if (cpu) {
		local64_inc(&cpu->taken);
		local64_inc(&cpu->lost[cause]);
	} else {
		atomic64_inc(&sampler->lost_on_new_cpus);
	}
}

void sw_sample_init_record(struct stackwell_sample *record, const struct sampler *sampler,
			   struct task_struct *task, u64 now)
{
	*record = (struct stackwell_sample){
		.header = { sizeof(*record), STACKWELL_RECORD_SAMPLE, sizeof(*record) },
		.time = now,
		.pid = task->tgid,
		.tid = task->pid,
		.flags = task->flags & PF_VCPU ? STACKWELL_SAMPLE_GUEST : 0,
		.slot = STACKWELL_NO_SLOT,
		.cgroup = sampler->config.flags & STACKWELL_CGROUPS ? sw_cgroup_id(task) : 0,
	};
	if (unlikely(sampler->targets.pid_ns != &init_pid_ns)) {
		record->pid = task_tgid_nr_ns(task, sampler->targets.pid_ns);
		record->tid = task_pid_nr_ns(task, sampler->targets.pid_ns);
	}
	compat_copy_comm(record->comm, task);
}

struct sample *sw_sample_claim(struct sampler *sampler, struct task_struct *task, u64 now,
			       enum stackwell_loss *cause)
{
	struct sampler_cpu *cpu = sw_sampler_this_cpu(sampler);
	struct sample *sample;

	*cause = cpu ? STACKWELL_LOST_NESTED : STACKWELL_LOST_NO_CPU;
	if (unlikely(!cpu))
		return NULL;
	/* A breakpoint or a tracepoint in what we call enters again at the same level. */
	sample = &__this_cpu_read(sw_cpu_buffers)->levels[interrupt_context_level()];
	if (unlikely(READ_ONCE(sample->state) != SAMPLE_FREE))
		return NULL;
	WRITE_ONCE(sample->state, SAMPLE_BUSY);
	barrier();

	sw_sample_init_record(&sample->record, sampler, task, now);
	sample->kernel = (struct kernel_chain){
		.words = sample->kernel.words,
		.max_frames = min(sampler->config.max_stack, MAX_KERNEL_FRAMES),
		/* The part itself counts as one context. */
		.max_markers = sampler->max_contexts ? sampler->max_contexts - 1 : 0,
		.takes_gaps = sampler->config.flags & STACKWELL_READER_TAKES_GAPS,
	};
	sample->sampler = sampler;
	sample->cpu = cpu;
	sample->task = task;
	sample->held = NULL;
	sample->began_at = now;
	sample->account = BRAKE_WALKS;
	sample->user_registers_unsaved = false;
	sample->is_urgent = false;
	sample->trailer = (struct stackwell_segment){};
	return sample;
}

struct sample *sw_sample_begin(struct sampler *sampler, struct task_struct *task, u64 now,
			       u64 length)
{
	struct sampler_cpu *cpu = sampler->cpus[smp_processor_id()];
	enum stackwell_loss cause = STACKWELL_LOST_BUDGET;
	bool may_walk = !cpu || sw_brake_allows(&cpu->brake, BRAKE_WALKS, now, length);
	struct sample *sample = NULL;

	if (likely(may_walk) || sw_brake_allows(&cpu->brake, BRAKE_BARE_SAMPLES, now, length))
		sample = sw_sample_claim(sampler, task, now, &cause);
	if (unlikely(!sample)) {
		sw_sample_lose(sampler, cause);
		return NULL;
	}
	local64_inc(&cpu->taken);
	sample->account = may_walk ? BRAKE_WALKS : BRAKE_BARE_SAMPLES;
	return sample;
}

bool sw_sample_wants_kernel_walk(struct sample *sample)
{
	const struct sampler *sampler = sample->sampler;

	if (sampler->config.flags & STACKWELL_NO_KERNEL_FRAMES) {
		sample->record.ip = 0;
		return false;
	}
	if (!sampler->config.max_stack)
		sample->kernel.end = STACKWELL_END_MAX_STACK;
	else if (!sampler->max_contexts)
		sample->kernel.end = STACKWELL_END_MAX_CONTEXTS;
	else if (sample->account != BRAKE_WALKS)
		sample->kernel.end = STACKWELL_END_BUDGET;
	return sample->kernel.end == STACKWELL_END_ABSENT;
}

static void end_kernel_part(struct sample *sample)
{
	struct stackwell_sample *record = &sample->record;
	struct kernel_chain *kernel = &sample->kernel;

	if (kernel->end == STACKWELL_END_MAX_STACK &&
	    kernel->max_frames < sample->sampler->config.max_stack)
		kernel->end = STACKWELL_END_KERNEL_LIMIT;
	if (kernel->count)
		record->ip = kernel->words[0];
	if (kernel->end == STACKWELL_END_ABSENT)
		record->flags |= STACKWELL_SAMPLE_USER;
	record->nr_kernel = kernel->count;
	record->kernel_end = kernel->end;
}

static struct sample *free_deferred(struct cpu_buffers *buffers)
{
	for (int i = 0; i < MAX_DEFERRED; i++) {
		if (READ_ONCE(buffers->deferred[i].state) == SAMPLE_FREE)
			return &buffers->deferred[i];
	}
	return NULL;
}

/* Hands the sample, with the @count words that it has so far, to sw_sample_finish_deferred(). */
static void defer(struct cpu_buffers *buffers, struct sample *sample, enum sample_place place,
		  const u64 *words, u32 count)
{
	struct pt_regs *user = ARCH_SAVED_USER_REGS(sample->task->stack);
	struct sample *copy;
	u64 *kernel_words;

	do {
		copy = free_deferred(buffers);
		if (!copy) {
			sw_encode_nothing(sample, STACKWELL_LOST_NESTED);
			return;
		}
	} while (cmpxchg_local(&copy->state, SAMPLE_FREE, SAMPLE_BUSY) != SAMPLE_FREE);
	kernel_words = copy->kernel.words;
	memcpy(copy, sample, offsetof(struct sample, state));
	copy->kernel.words =
		memcpy(kernel_words, sample->kernel.words, sample->kernel.count * sizeof(u64));
	copy->record.nr_user = count;
	if (count)
		memcpy(copy->brief_words, words, count * sizeof(u64));
	if (sample->trailer.size)
		copy->trailer_bytes = memcpy(copy->kept_trailer_bytes, sample->trailer_bytes,
					     sample->trailer.size);
	copy->user_pc = instruction_pointer(user);
	copy->user_sp = user_stack_pointer(user);
	copy->waits_for_tick = !sw_work_interrupt_raise(place != PLACE_ANYWHERE);
	barrier();
	WRITE_ONCE(copy->state, SAMPLE_WAITING);
	irq_work_queue(&buffers->finish_deferred);
}

bool sw_sample_has_user_part(const struct sampler *sampler, const struct task_struct *task)
{
	return sw_task_runs_user_code(task) && !(sampler->config.flags & STACKWELL_NO_USER_FRAMES);
}

static bool is_of_thread(const struct sample *sample)
{
	return !(sample->record.flags & STACKWELL_SAMPLE_INTERRUPT);
}

/*
 * A sample that gets no chain is still walked as far as its own address, where that is cheap. In a
 * PMU's handler even that lookup would make the kernel lower everybody's sample rate.
 */
static enum walk_time decide(struct cpu_buffers *buffers, const struct sample *sample,
			     enum sample_place place, bool wants_chain)
{
	bool can_walk = sample->task == current && is_of_thread(sample) &&
			sw_task_runs_user_code(current) && !sample->user_registers_unsaved &&
			sw_pages_are_reachable();

	if (unlikely(READ_ONCE(buffers->owned)))
		return WALK_LATER;
	if (can_walk && place == PLACE_LIKE_AN_INTERRUPT && !sw_always_defer)
		return WALK_NOW;
	if (wants_chain && (!can_walk || place != PLACE_ANYWHERE) && free_deferred(buffers))
		return WALK_LATER;
	if (can_walk && place == PLACE_BEFORE_AN_INTERRUPT &&
	    sample->record.flags & STACKWELL_SAMPLE_USER && free_deferred(buffers))
		return WALK_LATER;
	return can_walk ? WALK_BRIEFLY : WALK_NEVER;
}

static void tell_cgroup(const struct sample *sample, struct task_struct *task)
{
	sw_sampler_tell_cgroup(sample->sampler, sample->cpu, sample->record.cgroup, task);
}

/* Returns the time up to which the sample has been charged. */
static u64 charge_and_free(struct sample *sample)
{
	u64 now = ktime_get_mono_fast_ns();

	sw_sampler_charge(sample->cpu, sample->account, sample->began_at, now);
	barrier();
	WRITE_ONCE(sample->state, SAMPLE_FREE);
	return now;
}

void sw_sample_finish(struct sample *sample, enum sample_place place)
{
	struct cpu_buffers *buffers = __this_cpu_read(sw_cpu_buffers);
	bool has_user_part =
		is_of_thread(sample) && sw_sample_has_user_part(sample->sampler, sample->task);
	bool may_walk = sample->account == BRAKE_WALKS;
	u8 unless_walked = may_walk ? STACKWELL_END_TASK_MOVED : STACKWELL_END_BUDGET;
	struct walk_env *env = &buffers->env;
	enum walk_time when;
	bool brief;

	end_kernel_part(sample);
	when = decide(buffers, sample, place, has_user_part && may_walk);
	brief = when == WALK_BRIEFLY;
	sample->record.user_end = has_user_part ? unless_walked : STACKWELL_END_ABSENT;
	if (when == WALK_LATER) {
		defer(buffers, sample, place, NULL, 0);
	} else {
		sw_buffers_own(buffers);
		tell_cgroup(sample, sample->task);
		if (when == WALK_NEVER || !sw_user_walk(buffers, sample, brief, U32_MAX))
			sw_encode_words(sample, NULL, 0);
		else if (!sw_encode_walk(env, sample, brief, brief && free_deferred(buffers)))
			defer(buffers, sample, place, env->walk.words, env->walk.nr_words);
		sw_buffers_disown(buffers);
	}
	charge_and_free(sample);
}

void sw_sample_finish_blocked(struct sample *sample, const struct stackwell_registers *user)
{
	struct cpu_buffers *buffers = __this_cpu_read(sw_cpu_buffers);

	end_kernel_part(sample);
	sw_buffers_own(buffers);
	tell_cgroup(sample, sample->task);
	sw_encode_registers(sample, user);
	sw_buffers_disown(buffers);
	/* Not charged: there is one for each thread, and the brake would cut most of them. */
	WRITE_ONCE(sample->state, SAMPLE_FREE);
}

/*
 * A sample of user mode may slip by a few instructions, and entry code saves the registers that it
 * was entered with. Either stack is as true as the one at the event.
 */
static bool can_still_walk(struct sample *sample)
{
	struct pt_regs *user = ARCH_SAVED_USER_REGS(current->stack);

	if (sample->task != current || !is_of_thread(sample) || !sw_task_runs_user_code(current) ||
	    !sw_pages_are_reachable() || sample->waits_for_tick)
		return false;
	if (sample->user_registers_unsaved || (instruction_pointer(user) == sample->user_pc &&
					       user_stack_pointer(user) == sample->user_sp))
		return true;
	if (sample->record.flags & STACKWELL_SAMPLE_USER)
		local64_inc(&sample->cpu->slipped);
	return sample->record.flags & STACKWELL_SAMPLE_USER;
}

/* Its walks are all of one stack, so together they get the steps of one, and use its memo. */
void sw_sample_finish_deferred(struct irq_work *work)
{
	struct cpu_buffers *buffers = container_of(work, struct cpu_buffers, finish_deferred);
	u64 now = ktime_get_mono_fast_ns();
	u32 steps = buffers->max_deferred_steps;

	/* An owner has interrupts off, so there can be none here. */
	if (WARN_ON_ONCE(!sw_buffers_own(buffers)))
		return;
	sw_lookup_unlock(&buffers->env.mappings.lookup);
	for (int i = 0; i < MAX_DEFERRED; i++) {
		struct sample *sample = &buffers->deferred[i];

		if (READ_ONCE(sample->state) != SAMPLE_WAITING)
			continue;
		barrier();
		sample->began_at = now;
		tell_cgroup(sample, current);
		if (!can_still_walk(sample)) {
			sw_encode_words(sample, sample->brief_words, sample->record.nr_user);
		} else if (sw_user_walk(buffers, sample, false, max(steps, BRIEF_STEPS))) {
			steps -= min(steps, buffers->env.walk.nr_words);
			sw_encode_walk(&buffers->env, sample, false, false);
			if (buffers->env.runtime.evaluator.recipe)
				steps = min(steps, runtime_steps_left(&buffers->env.runtime));
		} else {
			sw_encode_words(sample, NULL, 0);
		}
		now = charge_and_free(sample);
	}
	sw_buffers_disown(buffers);
}
