/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes a sample a record in its CPU's ring, or fills in its held sample. All but the first need
 * the CPU's buffers. May run in NMI.
 */
#ifndef STACKWELL_ENCODE_H
#define STACKWELL_ENCODE_H

#include "sample/buffers.h"

/* For one that is taken, and cannot be sent. */
void sw_encode_nothing(struct sample *sample, enum stackwell_loss cause);
void sw_encode_words(struct sample *sample, const u64 *user_words, u32 count);
/* With no user part if @user is NULL. */
void sw_encode_registers(struct sample *sample, const struct stackwell_registers *user);
/* After sw_user_walk(). With @may_wait, sends nothing and returns false if @brief has cut it. */
bool sw_encode_walk(struct walk_env *env, struct sample *sample, bool brief, bool may_wait);

#endif
