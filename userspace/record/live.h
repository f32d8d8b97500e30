/* SPDX-License-Identifier: GPL-2.0 */
/* For the views that watch a target as it runs: a recording that comes through a pipe. */
#ifndef RECORD_LIVE_H
#define RECORD_LIVE_H

#include "events/sampling.h"

/* Starts sampling, in a thread. Returns a pipe for reader_open_fd(), or -1. */
int live_start(struct sampling_options *options);
/*
 * Stops sampling if it has not ended, prints the summary, and returns the exit status. Read the
 * pipe to its end, or close it, first.
 */
int live_finish(void);

#endif
