/* SPDX-License-Identifier: GPL-2.0 */
/* Walks the user stacks that the module could not: copies, and those of blocked threads. */
#ifndef CAPTURE_FINISHER_H
#define CAPTURE_FINISHER_H

#include "capture/ring_decoder.h"
#include "capture/sampler.h"
#include "capture/tables.h"
#include "unwind/offline.h"

struct finisher;

struct finisher *finisher_create(const struct sampler *sampler, struct tables *tables);
void finisher_destroy(struct finisher *finisher);
/* For a sample with registers. May give @origin a space. Valid until the next call. */
struct offline_chain finisher_walk(struct finisher *finisher, const struct ring_sample *sample,
				   struct origin *origin);

#endif
