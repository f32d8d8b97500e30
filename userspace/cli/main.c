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

/* Returns what comes nearest to a command of perf's that we lack, or NULL. */
static const char *nearest_to(const char *name)
{
	static const char *const commands[][2] = {
		{ "archive", "a recording has its names in it, so copy the file" },
		{ "bench", "`stackwell stat` counts the events of any command" },
		{ "buildid-cache", "the views take --debug-dir, --symfs and DEBUGINFOD_URLS" },
		{ "buildid-list", "`stackwell report --header-only` lists the build-ids" },
		{ "c2c", "`stackwell record -e mem:ADDRESS` samples the accesses to one address" },
		{ "config",
		  "there is no file of settings, and `man stackwell` has the module's parameters" },
		{ "daemon", "`stackwell record --help` has the options for long recordings" },
		{ "data", "`stackwell export` writes other formats" },
		{ "evlist", "`stackwell report --header-only` lists the events" },
		{ "ftrace", "`stackwell dump -e EVENT` prints each event with its stack" },
		{ "inject", "`stackwell record` reads jitdumps and keeps build-ids by itself" },
		{ "iostat", "`stackwell stat -e 'block:*'` counts block requests" },
		{ "kallsyms", "the views take --kallsyms and --vmlinux" },
		{ "kmem", "`stackwell record -e kmem:kmalloc` shows who allocates" },
		{ "kvm", "`stackwell record` shows the time in a guest as [guest]" },
		{ "kwork",
		  "`stackwell record -e workqueue:workqueue_queue_work` shows who queues work" },
		{ "mem", "`stackwell record -e mem:ADDRESS` samples the accesses to one address" },
		{ "probe",
		  "`stackwell record -e kprobe:FUNCTION` defines its own, as does uprobe:" },
		{ "sched",
		  "`stackwell record --off-cpu` and `stackwell report` show the waits and their tail" },
		{ "test", "`stackwell doctor` checks the machine" },
		{ "timechart", "`stackwell export --format firefox --show wall` has a timeline" },
		{ "trace",
		  "`stackwell dump -e raw_syscalls:sys_enter` prints each system call's stack" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i][0]))
			return commands[i][1];
	}
	return NULL;
}

static int dispatch(int argc, char **argv)
{
	const char *name = argv[0];

	for (const struct command *const *c = first_command; c < end_of_commands; c++) {
		if (!strcmp(name, (*c)->name) || ((*c)->alias && !strcmp(name, (*c)->alias)))
			return run(*c, argc, argv);
	}
	if (nearest_to(name))
		fail("'%s' is a command of perf's that stackwell lacks; %s", name,
		     nearest_to(name));
	else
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
