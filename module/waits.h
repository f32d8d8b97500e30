/* SPDX-License-Identifier: GPL-2.0 */
/* The times that a thread spends switched out: off-CPU samples, and futex waits. */
#ifndef STACKWELL_WAITS_H
#define STACKWELL_WAITS_H

#include "probes.h"
#include "wait_table.h"

struct sampler;

struct waits {
	struct wait_table table;
	struct probe probes[3];
};

int waits_start(struct sampler *sampler);
/* Once the probes have seen the sampler stop: sends the waits that are still going on. */
void waits_send_unfinished(struct sampler *sampler);

#endif
