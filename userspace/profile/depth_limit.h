/* SPDX-License-Identifier: GPL-2.0 */
/* Shortens deep stacks for a store that would otherwise cut off their leaves, and not say so. */
#ifndef PROFILE_DEPTH_LIMIT_H
#define PROFILE_DEPTH_LIMIT_H

#include "profile/tree.h"

#define DEPTH_LIMIT_MIN 8
/* What Pyroscope keeps by default. */
#define DEPTH_LIMIT_OF_STORES 1000

/*
 * Replaces @tree, which may be folded, with one in which no stack has over @limit frames after its
 * group. "[truncated: max_depth]" stands for the middle of a longer one. Marks that were there
 * stay, once each, between two of those.
 */
void depth_limit_apply(struct tree *tree, struct frame_table *frames, u32 limit);

#endif
