/* SPDX-License-Identifier: GPL-2.0 */
/* Which runtime the current thread is in. May run in NMI. */
#ifndef STACKWELL_RUNTIMES_H
#define STACKWELL_RUNTIMES_H

#include "walk/memos.h"

struct sample;

/* Lets the walk fetch as many scattered pages as a runtime's frames may need. */
void sw_runtimes_allow_fetches(struct walk_env *env, bool brief);
/* Before the native walk: the one that the thread had last time, if that is still mapped. */
void sw_runtimes_recall(struct walk_env *env, struct sample *sample);
/* After it, or after a copy: one among the mappings that were met. Returns whether it is new. */
bool sw_runtimes_find(struct walk_env *env, struct sample *sample);
/* Whether a new one would have stepped otherwise from generated code. May search for one. */
bool sw_runtimes_want_another_walk(struct walk_env *env, struct sample *sample, bool brief);

#endif
