/* SPDX-License-Identifier: GPL-2.0 */
/* Samples a target from start to end, and keeps a recording of it up to date. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "events/sampling.h"
#include "record/record_file.h"

struct recorder;

/* Never NULL. Both arguments must outlast it. */
struct recorder *recorder_create(const struct sampling_options *options, struct record_file *file);
/* Sets everything up, and starts sampling and the command. Returns 0 or -1. */
int recorder_start(struct recorder *recorder);
/* Returns when the target or the time is at its end, or a stop was requested. Closes the file. */
void recorder_run(struct recorder *recorder);
/* Prints the summary if there was a run, frees @recorder, and returns the exit status. */
int recorder_finish(struct recorder *recorder);

#endif
