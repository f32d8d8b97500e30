/* SPDX-License-Identifier: GPL-2.0 */
/* The options that several commands share, and the settings that they fill in. */
#ifndef CLI_OPTIONS_OPTIONS_H
#define CLI_OPTIONS_OPTIONS_H

#include "cli/options/parser.h"
#include "events/sampling.h"
#include "profile/selection.h"

extern struct sampling_options the_sampling;
extern const struct cli_option target_table[];
extern const struct cli_option sampling_table[];

#define FILTER_HELP "only the hits of the -e before it that match, as in 'ret < 0'"

int take_events(const char *text);
int take_filter(const char *text);

extern struct selection the_selection;
extern const struct cli_option selection_table[];

int take_input(const char *path);
/* For the words after the first, which a shell has made of a pattern. */
int take_further_input(const char *path);
int take_comms(const char *text);
int take_dsos(const char *text);
int take_symbols(const char *text);
int take_cpu_filter(const char *text);
/* Refuses words left on @command's line, and what does not go together. Returns 0 or -1. */
int selection_finish(const char *command, char **rest);

#endif
