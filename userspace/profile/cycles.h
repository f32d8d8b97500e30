/* SPDX-License-Identifier: GPL-2.0 */
/* Finds, along every path of a tree, the stretches where a series of frames repeats. */
#ifndef PROFILE_CYCLES_H
#define PROFILE_CYCLES_H

#include "profile/tree.h"

/* Two or more whole turns of a cycle, which end at some node. */
struct cycle {
	u32 caller; /* the node before the first turn */
	u32 period; /* 0 where none ends */
	u32 turns;
};

/*
 * Returns the cycle that ends at each node, to be freed, or NULL if there is none at all. Frames
 * are below @frame_limit. With @direct_only, the period is always 1.
 */
struct cycle *cycles_find(const struct tree *tree, u32 frame_limit, bool direct_only);

#endif
