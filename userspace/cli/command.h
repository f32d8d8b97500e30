/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CLI_COMMAND_H
#define CLI_COMMAND_H

#include "cli/options/parser.h"

struct command {
	const char *name;
	const char *alias; /* or NULL */
	const char *summary;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* Each command's file declares it with this; the linker gathers them for main(). */
#define COMMAND(id, ...)                                                                           \
	static const struct command id##_definition = { .name = #id, __VA_ARGS__ };                \
	static const struct command *const id##_entry __attribute__((used, section("commands"))) = \
		&id##_definition

int run_lock_record(int argc, char **argv);

#endif
