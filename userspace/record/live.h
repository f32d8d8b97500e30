/* SPDX-License-Identifier: GPL-2.0 */
/* For the views that watch a target as it runs: a recording that comes through a pipe. */
#ifndef RECORD_LIVE_H
#define RECORD_LIVE_H

#include "events/sampling.h"

struct live;

/* Starts sampling, in a thread. Sets *@fd to a pipe for reader_open_fd(). NULL on failure. */
struct live *live_start(struct sampling_options *options, int *fd);
/*
 * Stops sampling if it has not ended, prints the summary, and returns the exit status. Read the
 * pipe to its end, or close it, first.
 */
int live_finish(struct live *live);

#endif
