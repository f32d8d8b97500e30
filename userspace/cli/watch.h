/* SPDX-License-Identifier: GPL-2.0 */
/* The options of the commands that show either a recording or a running target. */
#ifndef CLI_WATCH_H
#define CLI_WATCH_H

#include "cli/options/options.h"
#include "profile/stream.h"
#include "record/live.h"

#define WATCH_SHORT_OPTIONS SAMPLING_SHORT_OPTIONS SELECTION_SHORT_OPTIONS "g"
#define WATCH_LONG_OPTIONS SAMPLING_LONG_OPTIONS, FILTER_LONG_OPTIONS

struct deferred_option {
	int option;
	const char *argument;
};

/* All zeros is the default. */
struct watch {
	struct selection selection;
	struct sampling_options sampling;
	bool is_live;
	struct live *live;
	/* --pid and its like choose a target, or filter a recording: that depends on -i. */
	VECTOR(struct deferred_option) deferred;
};

/* These return 0 or -1. */
int watch_parse_option(struct watch *watch, int option, const char *argument);
/* With neither -i nor a target, watches all CPUs if @is_live_by_default. */
int watch_finish(struct watch *watch, const char *command, char **rest, bool is_live_by_default);
/* Starts sampling into @stream, or opens its recording. */
int watch_start(struct watch *watch, struct stream *stream);

/* Deinitialize the stream first. Returns the target's exit status, or 0. */
int watch_stop(struct watch *watch);
void watch_free(struct watch *watch);
/* Returns the exit status. */
int watch_print_help(const char *help, const char *examples);

#endif
