/* SPDX-License-Identifier: GPL-2.0 */
/* Which runtime the current thread is in. May run in NMI. */
#ifndef STACKWELL_RUNTIMES_H
#define STACKWELL_RUNTIMES_H

#include "walk/memos.h"

struct sample;

/* Lets the walk fetch as many scattered pages as a runtime's frames may need. */
void sw_runtimes_allow_fetches(struct walk_env *env, bool brief);
/* Before the native walk: adopts the thread's last runtime, if that is still mapped. */
void sw_runtimes_recall(struct walk_env *env, struct sample *sample);
/* After a walk or a copy: adopts a runtime whose mapping was met. Returns whether it is new. */
bool sw_runtimes_find(struct walk_env *env, struct sample *sample);
/* Whether a new runtime would have stepped otherwise from generated code. May search for one. */
bool sw_runtimes_want_another_walk(struct walk_env *env, struct sample *sample, bool brief);

#endif
