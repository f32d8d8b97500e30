/* SPDX-License-Identifier: GPL-2.0 */
/* A client of /dev/stackwell. Calls that return an int give 0, or -1 with errno set. */
#ifndef SELFTESTS_SAMPLER_H
#define SELFTESTS_SAMPLER_H

#include <sys/ioctl.h>
#include <sys/types.h>

#include "lib/module.h"
#include "lib/ring.h"

struct sampler {
	int fd;
	struct stackwell_config config;
	struct ring *rings;
	u32 nr_rings;
	u32 turn;
	u64 received;
};

/* Frame pointers, the parameter's max_stack, and no stack copies. */
struct stackwell_config default_config(enum stackwell_scope scope);

int sampler_try_open(struct sampler *sampler, struct stackwell_config config);
void sampler_open(struct sampler *sampler, struct stackwell_config config);
/* The sampler may be running. What is unread is dropped. */
void sampler_close(struct sampler *sampler);

int sampler_add_target(struct sampler *sampler, enum stackwell_target_type type, int id);
int sampler_add_event(struct sampler *sampler, struct stackwell_event event);
int sampler_map(struct sampler *sampler);
/* Adds the event, maps the rings and starts. */
void sampler_start(struct sampler *sampler, struct stackwell_event event);
/* Opens a sampler for one process, and has the module learn its mappings. */
void sampler_attach(struct sampler *sampler, struct stackwell_config config, pid_t pid);
void sampler_stop(struct sampler *sampler);

/* Returns false if all rings are empty. */
bool sampler_read(struct sampler *sampler, struct sample *sample);
/* The harness's timeout ends a wait in vain. */
void sampler_wait(struct sampler *sampler, struct sample *sample);
/* Discards what is in the rings, and returns how many samples that was. */
u64 sampler_drain(struct sampler *sampler);

struct stackwell_stats sampler_stats(const struct sampler *sampler);
u64 stats_lost(const struct stackwell_stats *stats);
/* For a stopped sampler: drains it, and requires that every sample taken is accounted for. */
struct stackwell_stats sampler_audit(struct sampler *sampler);
/* Stops, audits and closes. */
struct stackwell_stats sampler_finish(struct sampler *sampler);

#endif
