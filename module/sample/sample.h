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

/* What a source knows of the place where it takes a sample. */
enum sample_place {
	PLACE_LIKE_AN_INTERRUPT, /* an ordinary one could have come here */
	PLACE_BEFORE_AN_INTERRUPT, /* one can come before the thread runs on, or leaves the CPU */
	PLACE_ANYWHERE,
};

struct sample {
	struct stackwell_sample record;
	struct kernel_chain kernel;
	struct sampler *sampler;
	struct sampler_cpu *cpu;
	struct task_struct *task; /* once deferred, only to compare with */
	struct held_sample *held; /* where it goes instead of the ring, or NULL */
	u64 began_at;
	enum brake_account account;
	bool user_registers_unsaved; /* an NMI has cut into the kernel's entry code */
	bool is_urgent;
	struct stackwell_segment trailer; /* ends the record, unless its type is 0 */
	const void *trailer_bytes; /* trailer.size of them, which need be no multiple of 8 */
	int state;

	/* Of a deferred one: where the thread was, and record.nr_user words to fall back on. */
	unsigned long user_pc;
	unsigned long user_sp;
	bool waits_for_tick; /* so the same two registers would prove nothing */
	u64 *brief_words;
	void *kept_trailer_bytes;
};

/*
 * Counts a sample of @task as taken. Returns NULL if it has been counted as lost, too. A wait may
 * overdraw the brake by its @length, so that a storm of short ones does not crowd out the long.
 */
struct sample *sw_sample_begin(struct sampler *sampler, struct task_struct *task, u64 now,
			       u64 length);
/* Counts nothing, and asks no brake. Returns NULL, and why, if there is no buffer for it. */
struct sample *sw_sample_claim(struct sampler *sampler, struct task_struct *task, u64 now,
			       enum stackwell_loss *cause);
/* Sets the kernel part's end where the answer is no. */
bool sw_sample_wants_kernel_walk(struct sample *sample);
void sw_sample_finish(struct sample *sample, enum sample_place place);
/* For a task that is blocked, with the user registers @user or none. Not under any lock. */
void sw_sample_finish_blocked(struct sample *sample, const struct stackwell_registers *user);
void sw_sample_finish_deferred(struct irq_work *work);

/* Makes @record one of @task that has no chain. */
void sw_sample_init_record(struct stackwell_sample *record, const struct sampler *sampler,
			   struct task_struct *task, u64 now);
bool sw_sample_has_user_part(const struct sampler *sampler, const struct task_struct *task);
/* Counts one as taken and lost. */
void sw_sample_lose(struct sampler *sampler, enum stackwell_loss cause);

#endif
