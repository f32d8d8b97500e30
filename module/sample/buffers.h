/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The callchain buffers, which all samplers share. Each CPU has a small one for each nesting
 * level and for each deferred sample, and a single large one for user stacks. Whoever owns that
 * is also the only writer of the CPU's rings and memos.
 */
#ifndef STACKWELL_BUFFERS_H
#define STACKWELL_BUFFERS_H

#include "parameters.h"
#include "sample/sample.h"
#include "walk/env.h"

#define NESTING_LEVELS 4 /* task, softirq, hardirq, NMI */
#define MAX_DEFERRED 8
#define MAX_KERNEL_FRAMES 1024U

/* The budget of a walk that may be under a lock, or in NMI. */
#define BRIEF_STEPS 256U
#define BRIEF_CELLS 2048U
#define BRIEF_COPY_BYTES (32U * 1024)
#define BRIEF_LOOKUPS 128
#define BRIEF_COPY_HOLES 16
#define BRIEF_DEADLINE_NS (2 * NSEC_PER_MSEC)

struct cpu_buffers {
	bool owned;
	struct walk_env env;
	struct cell *log;
	u32 log_capacity;
	struct sample levels[NESTING_LEVELS];
	struct sample deferred[MAX_DEFERRED];
	u32 max_deferred_steps;
	struct irq_work finish_deferred;
};

/* NULL for a CPU that was not present when the first sampler came. */
DECLARE_PER_CPU(struct cpu_buffers *, sw_cpu_buffers);

/* False if this has interrupted the owner. What interrupts this is over before it goes on. */
static inline bool sw_buffers_own(struct cpu_buffers *buffers)
{
	lockdep_assert_irqs_disabled();
	if (READ_ONCE(buffers->owned))
		return false;
	WRITE_ONCE(buffers->owned, true);
	barrier();
	return true;
}

static inline void sw_buffers_disown(struct cpu_buffers *buffers)
{
	barrier();
	WRITE_ONCE(buffers->owned, false);
}

/* Allocates them for the first holder. On failure, says how much was asked for. */
int sw_buffers_hold(const struct chain_limits *limits);
void sw_buffers_release(void);
u64 sw_buffers_bytes(void);
/* Waits for the samples that have been deferred so far. */
void sw_buffers_finish_deferred(void);

#endif
