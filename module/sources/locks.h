/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for kernel locks, paired from the contention tracepoints. */
#ifndef STACKWELL_LOCKS_H
#define STACKWELL_LOCKS_H

#include "sources/tracepoints.h"
#include "sources/wait_table.h"

struct sampler;

struct locks {
	struct wait_table table;
	bool has_overflowed;
	struct hook hooks[2];
};

int sw_locks_start(struct sampler *sampler);
/* For a waker. Sets *@start if @task waits for a lock that sleeps. */
bool sw_locks_find_sleep(struct sampler *sampler, struct task_struct *task, u64 *start);
/* Once no sample is in progress: sends the waits that are still going on. May give EAGAIN. */
int sw_locks_stop(struct sampler *sampler);
void sw_locks_deinit(struct sampler *sampler);

#endif
