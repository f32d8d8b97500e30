/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options/parser.h"

struct command {
	const char *name;
	const struct syntax *syntax;
	/* Takes the words that are no options, and checks the whole. Returns 0 or -1. */
	int (*prepare)(char **rest);
	const char *alias; /* or NULL */
	const char *summary;

	/* What it does: one of these. */
	int (*run)(void); /* returns the exit status */
	int (*show)(void); /* fills the view's output, and returns 0 or -1 */
	const struct command *(*choose)(const char *word); /* by the next word, which may be NULL */
};

/* Each command's file ends with this, after a syntax and a prepare(). The linker gathers them. */
#define COMMAND(id, ...)                                                                           \
	static const struct command id##_definition = { #id, &syntax, prepare, __VA_ARGS__ };      \
	static const struct command *const id##_entry __attribute__((used, section("commands"))) = \
		&id##_definition

extern const struct command lock_record_command;

#endif
