/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Gives each sample the names that its generated code had at its time. A location keeps the name
 * that it first needed. Each other name gets a copy of it, and of the nodes above.
 */
#ifndef RECORDING_JIT_STACKS_H
#define RECORDING_JIT_STACKS_H

#include "recording/epoch.h"
#include "recording/jit_names.h"

/* What stands for a location or a node during a span of time. */
struct stand_in {
	struct time_span span;
	u32 number;
	u32 generation; /* 0 until it is known */
};

/* All zeros at the start of an epoch. */
struct jit_stacks {
	VECTOR(struct stand_in) locations;
	VECTOR(struct stand_in) nodes;
	struct map location_copies;
	struct map node_copies;
	VECTOR(u32) path;
	u32 nr_shown; /* locations that earlier batches had, whose names must stay */
	u32 generation; /* new names void all stand-ins */
	u64 nr_names;
};

/*
 * Names the epoch's new locations, and mends the stacks of its latest samples. Returns false if
 * that takes more than LIMIT_JIT_COPIES.
 */
bool jit_stacks_apply(struct jit_stacks *stacks, struct epoch *epoch, struct jit_names *names);
/* Leaves it all zeros. */
void jit_stacks_deinit(struct jit_stacks *stacks);

#endif
