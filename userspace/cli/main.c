// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <string.h>

#include "cli/view.h"

/* The bounds of the section that COMMAND() fills. */
extern const struct command *const first_command[] __asm__("__start_commands");
extern const struct command *const end_of_commands[] __asm__("__stop_commands");

static void usage(FILE *out)
{
	fputs("usage: stackwell COMMAND [OPTION...]\n\n", out);
	for (const struct command *const *c = first_command; c < end_of_commands; c++)
		fprintf(out, "  %-8s %s\n", (*c)->name, (*c)->summary);
	fputs("\n`stackwell COMMAND --help` has a command's options and examples.\n", out);
}

static int run(const struct command *command, int argc, char **argv)
{
	if (command->choose) {
		command = command->choose(*++argv);
		argc--;
	}
	if (command->prepare(options_parse(command->syntax, argc, argv)))
		return EXIT_USAGE;
	return command->run ? command->run() : view_end(command->show());
}

static int dispatch(int argc, char **argv)
{
	const char *name = argv[0];

	for (const struct command *const *c = first_command; c < end_of_commands; c++) {
		if (!strcmp(name, (*c)->name) || ((*c)->alias && !strcmp(name, (*c)->alias)))
			return run(*c, argc, argv);
	}
	fail("no command '%s'; `stackwell --help` lists them", name);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return dispatch(2, (char *[]){ argv[2], "--help", NULL });
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		usage(stdout);
		return 0;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("stackwell " STACKWELL_VERSION);
		return 0;
	}
	return dispatch(argc - 1, argv + 1);
}
