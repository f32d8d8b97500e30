/* SPDX-License-Identifier: GPL-2.0 */
/* The times that a thread spends switched out: off-CPU samples, and futex waits. */
#ifndef STACKWELL_OFF_CPU_H
#define STACKWELL_OFF_CPU_H

#include "sources/tracepoints.h"
#include "sources/wait_table.h"

struct sampler;

struct off_cpu {
	struct wait_table table;
	struct hook hooks[3];
};

int sw_off_cpu_start(struct sampler *sampler);
/* For a waker. Sets *@start if @task is switched out asleep, and that is being timed. */
bool sw_off_cpu_find_sleep(struct sampler *sampler, struct task_struct *task, u64 *start);
/*
 * Once the probes have seen the sampler stop: sends the waits that are going on. May give EAGAIN.
 */
int sw_off_cpu_stop(struct sampler *sampler);
void sw_off_cpu_deinit(struct sampler *sampler);

#endif
