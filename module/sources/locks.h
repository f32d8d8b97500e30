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
/* Once the probes have seen the sampler stop: sends the waits that are still going on. */
void sw_locks_send_unfinished(struct sampler *sampler);

#endif
