/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show samples have in common. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "base/message.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "record/live.h"
#include "views/views.h"

struct deferred_option {
	int option;
	const char *argument;
};

/* All zeros is the default. */
struct view {
	struct selection selection;
	struct table_options table;
	struct output output;
	struct profile profile;

	/* For the commands that watch either a recording or a running target: */
	struct sampling_options sampling;
	bool is_live;
	struct live *live;
	/* --pid and its like choose a target, or filter a recording: that depends on -i. */
	VECTOR(struct deferred_option) deferred;
};

/* Takes -o, -s, the VIEW_ options and those of the selection. Returns 0, or -1 as for '?'. */
int view_parse_option(struct view *view, int option);
/* Closes the output, stops sampling and frees all. Returns the exit status, so far @status. */
int view_end(struct view *view, int status);

#define WATCH_SHORT_OPTIONS SAMPLING_SHORT_OPTIONS SELECTION_SHORT_OPTIONS "g"
#define WATCH_LONG_OPTIONS SAMPLING_LONG_OPTIONS, FILTER_LONG_OPTIONS

/* These return 0 or -1. The first is view_parse_option() with the options for sampling too. */
int watch_parse_option(struct view *view, int option);
/* With neither -i nor a target, watches all CPUs if @is_live_by_default. */
int watch_finish(struct view *view, const char *command, char **rest, bool is_live_by_default);
/* Starts sampling into the profile's stream, or opens its recording. */
int watch_start(struct view *view);
/* Returns the exit status. */
int watch_print_help(const char *help, const char *examples);

#endif
