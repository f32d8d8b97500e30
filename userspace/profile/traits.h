/* SPDX-License-Identifier: GPL-2.0 */
/* What rows can be grouped by that belongs to a single sample: a field, its state or its caller. */
#ifndef PROFILE_TRAITS_H
#define PROFILE_TRAITS_H

#include "profile/stream.h"

#define FIELD_PREFIX "field:"

bool is_trait(const char *key);
/* Adds the values of the selection's traits, with a space between two. */
void traits_add(struct stream *stream, const struct sample *sample, struct buffer *text);
/* Refuses a field that is not among the @recorded ones, which spaces part. Returns 0 or -1. */
int traits_check(const struct selection *selection, const char *recorded, const char *file);

#endif
