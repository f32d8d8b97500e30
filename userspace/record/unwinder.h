/* SPDX-License-Identifier: GPL-2.0 */
/* Walks the user stacks that the module could not: copies, and those of blocked threads. */
#ifndef RECORD_UNWINDER_H
#define RECORD_UNWINDER_H

#include "device/ring_decoder.h"
#include "device/sampler.h"
#include "record/catalog.h"
#include "unwind/offline.h"

struct unwinder;

struct unwinder *unwinder_create(const struct sampler *sampler, struct catalog *catalog);
/*
 * For a sample with registers. May give @origin a space. Sets *@chain, which is valid until the
 * next call, and returns NULL; or returns jobs that have to be done first.
 */
const struct job_queue *unwinder_walk(struct unwinder *unwinder, const struct ring_sample *sample,
				      struct origin *origin, struct offline_chain *chain);
/* The runtime's frames, if the last walk was of a blocked thread that has such; or NULL. */
const struct offline_runtime *unwinder_runtime(const struct unwinder *unwinder);

#endif
