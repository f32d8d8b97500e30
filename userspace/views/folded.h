/* SPDX-License-Identifier: GPL-2.0 */
/* Folded stacks, one to a line: "comm;root;...;leaf COUNT". */
#ifndef VIEWS_FOLDED_H
#define VIEWS_FOLDED_H

#include "profile/profile.h"
#include "views/output.h"

/* COUNT is samples for --show cpu, and microseconds for the rest. */
void folded_write(struct profile *profile, struct output *output);
/* Adds the label of @frame so that it stays one frame of such a line. */
void folded_add_frame(struct buffer *line, const struct view_frame *frame);

#endif
