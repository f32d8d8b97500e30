/* SPDX-License-Identifier: GPL-2.0 */
/* Recursion folding: a repeated cycle of frames becomes one frame, with its range of counts. */
#ifndef PROFILE_RECURSION_H
#define PROFILE_RECURSION_H

#include "profile/tree.h"

/*
 * Replaces @tree with its folded form, in which stacks that differ only in their counts are one.
 * The @count nodes at @nodes, each the end of a stack, are changed to follow; there may be none.
 * Returns whether anything was folded. Nothing may be added to a folded tree.
 */
bool recursion_fold(struct tree *tree, struct frame_table *frames, u32 *nodes, size_t count);
/*
 * Frames with addresses tell a function's calls apart, which would hide most recursion. So first
 * this replaces a @tree of DETAIL_ADDRESS with one in which each recursive function is a single
 * frame with no address.
 */
void call_sites_merge(struct tree *tree, struct frame_table *frames);
/*
 * A JIT inlines some turns of a recursion and not others, which would break it into pieces. So
 * recursion_fold() first has this take that mark from a program's recursive functions.
 */
void inlined_calls_merge(struct tree *tree, struct frame_table *frames, u32 *nodes, size_t count);

#endif
