/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a command line, and prints --help, from the same tables of options. */
#ifndef CLI_OPTIONS_PARSER_H
#define CLI_OPTIONS_PARSER_H

#include "base/types.h"

#define EXIT_USAGE 2

/* One with neither a name nor a letter is a heading in --help. All zeros ends a table. */
struct cli_option {
	const char *name;
	char letter;
	const char *argument; /* as --help calls it; "[=N]" is an optional one */
	const char *help; /* NULL keeps it out of --help */
	const char *alias;
	bool may_stand_alone; /* its argument is the next word, unless that is an option */

	/* What it does: at most one of these. */
	int (*take)(const char *argument); /* returns 0 or -1 */
	bool *set;
	bool *clear;
	const char **text;
	u64 *number; /* from 1 to @max */
	unsigned int *choice; /* becomes @value */
	u32 *bits; /* gains @value */

	int (*take_further)(const char *word); /* each of those that follow, up to an option */
	u64 max;
	unsigned int value;
};

struct syntax {
	const char *command; /* such as "lock report" */
	const char *usage; /* what --help has before the options */
	const struct cli_option *tables[5]; /* of two options with one name, the first counts */
	const char *examples; /* and what it has after them */
	bool options_come_first; /* the first other word ends them */
	int (*take)(const struct cli_option *option, const char *argument); /* or option_take() */
};

/* Returns the words that are no options. Exits after --help, or after reporting a mistake. */
char **options_parse(const struct syntax *syntax, int argc, char **argv);
/* Does what giving @option on the command line does. Returns 0, or -1 after saying why. */
int option_take(const struct cli_option *option, const char *argument);
/* Returns NULL if @table has no such option. */
const struct cli_option *option_find(const struct cli_option *table, const char *name);

#endif
