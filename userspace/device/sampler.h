/* SPDX-License-Identifier: GPL-2.0 */
/* One open /dev/stackwell: its targets, its events and its rings. */
#ifndef DEVICE_SAMPLER_H
#define DEVICE_SAMPLER_H

#include <limits.h>

#include <stackwell/recipe.h>
#include <stackwell/table.h>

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
	/* Every request goes through this, which answers as ioctl() does. Tests have their own. */
	int (*request)(const struct sampler *sampler, unsigned long command, void *argument);
	struct stackwell_info info;
	struct stackwell_config config;
	u32 event_of[STACKWELL_MAX_EVENTS]; /* in the options, by the module's number */
	const struct event *events; /* of the options */
	VECTOR(struct ring) rings;
};

struct file_description {
	char path[PATH_MAX + 1]; /* that it was mapped by */
	bool is_vdso;
	bool is_moved; /* as STACKWELL_FILE_MOVED */
	int fd; /* if it was to be opened, and is not the vDSO; or -1 */
};

static inline u64 ring_head(const struct ring *ring)
{
	/* Pairs with the module's sw_ring_commit(). */
	return __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE);
}

/* Lets the module write over what lies before @tail. */
static inline void ring_release(const struct ring *ring, u64 tail)
{
	/* Pairs with the module's sw_ring_room(). */
	__atomic_store_n(&ring->control->tail, tail, __ATOMIC_RELEASE);
}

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

/* These report nothing: they return 0, or -1 with errno set. Opening may block for ever. */
int sampler_describe_file(const struct sampler *sampler, u32 id, bool to_open,
			  struct file_description *file);
int sampler_load_table(const struct sampler *sampler, u32 file, u32 index,
		       const struct table *table);
int sampler_load_recipe(const struct sampler *sampler, u32 file, const struct recipe *recipe);
int sampler_ask_for_copies(const struct sampler *sampler, u64 image);
int sampler_read_code(const struct sampler *sampler, u32 pid, u64 address,
		      u8 to[STACKWELL_CODE_BYTES]);
bool sampler_knows_file(const struct sampler *sampler, u32 id);

void sampler_close(struct sampler *sampler);

#endif
