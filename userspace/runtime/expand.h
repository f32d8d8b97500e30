/* SPDX-License-Identifier: GPL-2.0 */
/* Puts a program's frames in the place of those that a recipe has named within the native chain. */
#ifndef RUNTIME_EXPAND_H
#define RUNTIME_EXPAND_H

#include "runtime/merge.h"

/*
 * Brings @merge's chain up to date, whose interpreter names its code. The first @same native words
 * are as they were.
 */
struct merged expand_chain(struct merge *merge, const struct runtimes *runtimes,
			   const struct merge_request *request, u32 same);

#endif
