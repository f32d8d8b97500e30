/* SPDX-License-Identifier: GPL-2.0 */
/* One open /dev/stackwell: its targets, its events and its rings. */
#ifndef DEVICE_SAMPLER_H
#define DEVICE_SAMPLER_H

#include "events/sampling.h"

#define PARAMETERS "/sys/module/stackwell/parameters/"
#define MAX_STACK_PARAMETER PARAMETERS "max_stack"

struct ring {
	u32 cpu;
	struct stackwell_ring *control;
	const u8 *data; /* mapped twice in a row */
};

struct sampler {
	int fd;
	struct stackwell_info info;
	struct stackwell_config config;
	u32 event_of[STACKWELL_MAX_EVENTS]; /* in the options, by the module's number */
	VECTOR(struct ring) rings;
};

/* These return 0 or -1. Call sampler_close() either way. */
int sampler_open(struct sampler *sampler);
/* @command is the held child, where that is the target. */
int sampler_set_up(struct sampler *sampler, const struct sampling_options *options, pid_t command);
int sampler_start(struct sampler *sampler);
/* Returns 1 if it has to be called again, after a drain. */
int sampler_stop(struct sampler *sampler);
int sampler_read_stats(struct sampler *sampler, struct stackwell_stats *stats);
/* Lets the module forget what was not used lately. Drain the rings first. */
void sampler_sweep(struct sampler *sampler);
/* Lets it end its hold on the files of the samples that came @before then. */
void sampler_release_files(struct sampler *sampler, u64 before);
void sampler_close(struct sampler *sampler);

#endif
