/* SPDX-License-Identifier: GPL-2.0 */
/* Walks the user stacks that the module could not: copies, and those of blocked threads. */
#ifndef RECORD_OFFLINE_UNWIND_H
#define RECORD_OFFLINE_UNWIND_H

#include "device/ring_decoder.h"
#include "device/sampler.h"
#include "record/tables.h"
#include "unwind/offline.h"

struct finisher;

struct finisher *finisher_create(const struct sampler *sampler, struct tables *tables);
void finisher_destroy(struct finisher *finisher);
/* For a sample with registers. May give @origin a space. Valid until the next call. */
struct offline_chain finisher_walk(struct finisher *finisher, const struct ring_sample *sample,
				   struct origin *origin);

#endif
