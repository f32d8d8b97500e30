/* SPDX-License-Identifier: GPL-2.0 */
/* Each sample with its stack, in the layout of `perf script`. */
#ifndef VIEWS_DUMP_H
#define VIEWS_DUMP_H

#include "profile/stream.h"
#include "views/output.h"

/*
 * Writes until @stream, which has DETAIL_ADDRESS, ends, or the output does. Each batch is flushed.
 * Returns 0, or -1 if reading failed.
 */
int dump_write(struct stream *stream, struct output *output);

#endif
