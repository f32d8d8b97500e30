/* SPDX-License-Identifier: GPL-2.0 */
/* From the records in the rings to the writer's samples. */
#ifndef RECORD_DRAIN_H
#define RECORD_DRAIN_H

#include "device/backlog.h"
#include "record/record_summary.h"
#include "record/stacks.h"
#include "record/unwinder.h"

struct ring_state {
	struct backlog backlog;
	struct ring_decoder decoder;
	struct chain_nodes nodes[STACKWELL_NR_SLOTS + 1];
};

struct drain {
	const struct sampler *sampler;
	struct ring_state *rings; /* as the sampler's */
	struct spaces spaces;
	struct code_files files;
	struct tables tables;
	struct images images;
	struct unwinder *unwinder;
	struct record_summary summary;
	u64 backlog_room;
	bool has_deep_copies; /* have come since its user last cleared this */
	u32 sweeps;
	struct stacks stacks;
};

struct drain *drain_create(const struct sampler *sampler, struct namer *namer);
void drain_destroy(struct drain *drain);
/*
 * Takes records from ring @index up to @head, or until enough has gone to the writer that its
 * bounds should be looked at. Returns 1 if there is more, 0 if not, or -1.
 */
int drain_records(struct drain *drain, size_t index, u64 head);
/* Whether records have had to leave a ring before they could be taken. */
bool drain_is_behind(const struct drain *drain);
/* Call about once a second, after a drain. */
void drain_sweep(struct drain *drain);

#endif
