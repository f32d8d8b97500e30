/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sample from its event to its ring. Its source calls sw_sample_begin(), fills in what it knows,
 * walks the kernel stack if sw_sample_wants_kernel_walk(), and calls sw_sample_finish(). All of
 * that is with interrupts off, and may be in NMI or under a scheduler lock.
 */
#ifndef STACKWELL_SAMPLE_H
#define STACKWELL_SAMPLE_H

#include <linux/irq_work.h>
#include <linux/sched.h>

#include "sample/brake.h"
#include "sample/kernel_chain.h"

struct sampler;
struct sampler_cpu;

/* When the user stack may be walked. */
enum sample_haste {
	SAMPLE_WALK_NOW, /* in a plain interrupt: no lock is held with interrupts off */
	SAMPLE_WALK_BRIEFLY, /* within a small budget, and any more once interrupts are on again */
	SAMPLE_WALK_LATER, /* the thread is going to be current when interrupts are on again */
};

struct sample {
	struct stackwell_sample record;
	struct kernel_chain kernel;
	struct sampler *sampler;
	struct sampler_cpu *cpu;
	struct task_struct *task; /* once deferred, only to compare with */
	u64 began_at;
	enum brake_account account;
	bool user_registers_unsaved; /* an NMI has cut into the kernel's entry code */
	int state;

	/* A deferred one has its brief walk's result after the kernel's words, to fall back on. */
	unsigned long user_pc;
	unsigned long user_sp;
};

/*
 * Counts a sample of @task as taken. Returns NULL if it has been counted as lost, too. A wait may
 * overdraw the brake by its @length, so that a storm of short ones does not crowd out the long.
 */
struct sample *sw_sample_begin_wait(struct sampler *sampler, struct task_struct *task, u64 now,
				    u64 length);

static inline struct sample *sw_sample_begin(struct sampler *sampler, struct task_struct *task,
					     u64 now)
{
	return sw_sample_begin_wait(sampler, task, now, 0);
}

/* Sets the kernel part's end where the answer is no. */
bool sw_sample_wants_kernel_walk(struct sample *sample);
void sw_sample_finish(struct sample *sample, enum sample_haste haste);
/* For a task that is blocked, with the user registers @user or none. Not under any lock. */
void sw_sample_finish_blocked(struct sample *sample, const struct stackwell_registers *user);
void sw_sample_finish_deferred(struct irq_work *work);

/* Counts one as taken and lost. */
void sw_sample_lose(struct sampler *sampler, enum stackwell_loss cause);
/* Makes @chain an empty one with the sampler's limits, or with fewer than @room words. */
void sw_sample_limit_kernel_chain(const struct sampler *sampler, struct kernel_chain *chain,
				  u32 room);

#endif
