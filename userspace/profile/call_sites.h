/* SPDX-License-Identifier: GPL-2.0 */
/* Frames with addresses tell a function's calls apart, which would hide most recursion. */
#ifndef PROFILE_CALL_SITES_H
#define PROFILE_CALL_SITES_H

#include "profile/tree.h"

/*
 * Replaces @tree, which has DETAIL_ADDRESS, with one in which each recursive function is a single
 * frame with no address. The @count nodes at @nodes are changed to follow.
 */
void call_sites_merge(struct tree *tree, struct frame_table *frames, u32 *nodes, size_t count);

#endif
