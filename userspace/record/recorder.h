/* SPDX-License-Identifier: GPL-2.0 */
/* Samples a target from start to end, and keeps a recording of it up to date. */
#ifndef RECORD_RECORDER_H
#define RECORD_RECORDER_H

#include "events/sampling.h"
#include "record/record_file.h"

/* Starts sampling and the command, once in a program. Keeps both arguments. Returns 0 or -1. */
int recorder_start(const struct sampling_options *options, struct record_file *file);
/* Returns when the target or the time is at its end, or a stop was requested. Closes the file. */
void recorder_run(void);
/* Prints the summary if there was a run, ends the workers, and returns the exit status. */
int recorder_finish(void);

#endif
