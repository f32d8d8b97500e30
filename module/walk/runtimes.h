/* SPDX-License-Identifier: GPL-2.0 */
/* Which runtime the current thread is in. May run in NMI. */
#ifndef STACKWELL_RUNTIMES_H
#define STACKWELL_RUNTIMES_H

#include "walk/memos.h"

/* Before the native walk: the one that the thread had last time, if that is still mapped. */
void sw_runtimes_recall(struct walk_env *env);
/* After it, or after a copy: one among the mappings that were met. Returns whether it is new. */
bool sw_runtimes_find(struct walk_env *env);
/* Whether a new one would have stepped otherwise from generated code. May look at the stack. */
bool sw_runtimes_want_another_walk(struct walk_env *env);

#endif
