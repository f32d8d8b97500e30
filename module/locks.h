/* SPDX-License-Identifier: GPL-2.0 */
/* Waits for kernel locks, paired from the contention tracepoints. */
#ifndef STACKWELL_LOCKS_H
#define STACKWELL_LOCKS_H

#include "probes.h"
#include "wait_table.h"

struct sampler;

struct locks {
	struct wait_table table;
	bool has_overflowed;
	struct probe probes[2];
};

int locks_start(struct sampler *sampler);
/* Once the probes have seen the sampler stop: sends the waits that are still going on. */
void locks_send_unfinished(struct sampler *sampler);

#endif
