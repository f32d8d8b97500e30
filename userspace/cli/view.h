/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that show samples or counts have in common. */
#ifndef CLI_VIEW_H
#define CLI_VIEW_H

#include "base/message.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "record/live.h"
#include "views/views.h"

struct view {
	struct table_options table;
	struct output output;
	struct profile profile;
	struct waits waits;
	const char *separator; /* of -x, for programs; NULL for people */

	/* For the commands that watch either a recording or a running target: */
	bool is_live;
	bool has_started_sampling;
};

extern struct view view;

#define INPUT_HELP "the recording (" DEFAULT_RECORDING "), a folder of them, or several to merge"
#define INPUT_OPTION                                                                 \
	{                                                                            \
		"input", 'i', "FILE", INPUT_HELP, .take = take_input,                \
						  .take_further = take_further_input \
	}
#define OUTPUT_HELP "write there, not to standard output"
#define SORT_HELP                                                                       \
	"what makes a row: comm, thread, pid, tid, cpu, cgroup, dso, symbol, symoff,\n" \
	"srcline, state, caller (the last outside the C library), field:NAME"
#define DSOS_HELP "only the rows of these files; shares stay those of the whole"
#define SYMBOLS_HELP "likewise, of these functions"
#define SEPARATOR_HELP "for programs: a line of titles, and then the rows"
#define LONGEST_HELP "in place of the table, the N longest waits with their stacks"
#define WATCH_HELP                                                                        \
	"\nWith -i, --pid, --tid, --cpu, --cgroup, --event, --max-stack and --min-wait\n" \
	"filter the recording. Without it, they say what to sample.\n"

int take_sort(const char *text);
int take_colour(const char *text);
int take_percent_limit(const char *text);
int take_separator(const char *text);
/* Closes the output and stops sampling. Returns the exit status, after work that gave @result. */
int view_end(int result);

/* These return 0 or -1. The first is option_take(), but keeps sampling's for watch_finish(). */
int watch_take(const struct cli_option *option, const char *argument);
/* With neither -i nor a target, watches all CPUs if @is_live_by_default. */
int watch_finish(const char *command, char **rest, bool is_live_by_default);
/* Starts sampling into the profile's stream, or opens its recording. */
int watch_start(void);

#endif
