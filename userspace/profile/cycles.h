/* SPDX-License-Identifier: GPL-2.0 */
/* Finds, along every path of a tree, the stretches where a series of frames repeats. */
#ifndef PROFILE_CYCLES_H
#define PROFILE_CYCLES_H

#include "profile/tree.h"

/* Two or more whole turns of a cycle, which end at some node. */
struct cycle {
	u32 caller; /* the node before the first turn */
	u32 period;
	u32 turns;
};

struct cycles {
	u32 *ending_at; /* for each node, an index in the list plus one, or 0 */
	VECTOR(struct cycle) list;
};

/* Frames are below @frame_limit. With @direct_only, the period is always 1. */
void cycles_find(struct cycles *cycles, const struct tree *tree, u32 frame_limit, bool direct_only);
void cycles_free(struct cycles *cycles);

#endif
