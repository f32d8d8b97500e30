// SPDX-License-Identifier: GPL-2.0
#include "cli/record.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "record/recorder.h"

static const char record_help[] =
	"usage: stackwell record [TARGET] [SAMPLING] [OPTION...] [-- COMMAND...]\n"
	"\n"
	"Samples whole stacks into a file, until the command or the time ends, or Ctrl-C.\n";

static const char lock_help[] =
	"usage: stackwell lock record [TARGET] [OPTION...] [-- COMMAND...]\n"
	"\n"
	"Records every wait for a kernel lock or a futex, with its whole stack. With -e, it\n"
	"samples that event too.\n";

static const char options_help[] =
	"  -o, --output FILE       instead of stackwell.data; - is standard output\n"
	"      --switch-output TIME|SIZE|signal\n"
	"                          write pieces FILE.TIMESTAMP, such as one every 10m or 100M;\n"
	"                          SIGUSR2 begins the next at once\n"
	"      --switch-max-files N\n"
	"                          keep only the newest N pieces\n"
	"      --kallsyms FILE     take the kernel's names from this file\n"
	"      --vmlinux FILE      or from this one\n"
	"  -q, --quiet             no progress line and no summary\n"
	"  -v, --verbose           add the time and memory used to the summary\n"
	"  -g                      changes nothing: there are always stacks\n";

static const char record_examples[] =
	"  sudo stackwell record -- ./app --its-flag\n"
	"  sudo stackwell record -a --duration 10\n"
	"  sudo stackwell record -p 1234 --off-cpu --min-wait 1ms\n"
	"  sudo stackwell record -a -F 49 --switch-output 10m --switch-max-files 144\n";

static const char lock_examples[] =
	"  sudo stackwell lock record -- ./app\n"
	"  sudo stackwell lock record -a --duration 10 --min-wait 10us\n";

enum {
	OPTION_SWITCH_OUTPUT = FIRST_OWN_OPTION,
	OPTION_SWITCH_MAX_FILES,
	OPTION_KALLSYMS,
	OPTION_VMLINUX,
};

/* As in perf, m is minutes and M is megabytes. */
static int parse_switch(struct record_file *file, const char *text)
{
	const char *unit = text + strspn(text, "0123456789.");
	int result;

	file->switch_ns = file->switch_bytes = 0;
	file->switches_on_signal = !strcmp(text, "signal");
	if (file->switches_on_signal)
		return 0;
	if (unit == text || !*unit)
		return fail(
			"--switch-output takes a time such as 10m, a size such as 100M, or signal, not '%s'",
			text);
	if (strchr("BKkMGT", *unit))
		result = parse_size("--switch-output", text, &file->switch_bytes);
	else
		result = parse_duration("--switch-output", text, NSEC_PER_SEC, &file->switch_ns);
	if (!result && !record_file_switches(file))
		return fail("--switch-output must be more than 0");
	return result;
}

static int parse_option(struct sampling_options *options, struct record_file *file, int option)
{
	switch (option) {
	case 'o':
		file->path = optarg;
		return *optarg ? 0 : fail("-o takes a file's name");
	case OPTION_SWITCH_OUTPUT:
		return parse_switch(file, optarg);
	case OPTION_SWITCH_MAX_FILES:
		return parse_number("--switch-max-files", optarg, 1, UINT32_MAX, &file->max_pieces);
	case OPTION_KALLSYMS:
		options->kallsyms = optarg;
		return 0;
	case OPTION_VMLINUX:
		options->vmlinux = optarg;
		return 0;
	case 'q':
		options->quiet = true;
		return 0;
	case 'v':
		options->verbose = true;
		return 0;
	case 'g':
		return 0;
	default:
		return sampling_parse_option(options, option, optarg) > 0 ? 0 : -1;
	}
}

static int print_help(bool of_locks)
{
	return printf("%s\n%s\n%s\n%s\nExamples:\n%s", of_locks ? lock_help : record_help,
		      options_help, target_help, sampling_help,
		      of_locks ? lock_examples : record_examples) < 0;
}

/* Returns the exit status, or GO_ON. */
static int parse_options(struct sampling_options *options, struct record_file *file, int argc,
			 char **argv)
{
	static const struct option long_options[] = {
		SAMPLING_LONG_OPTIONS,
		{ "output", required_argument, NULL, 'o' },
		{ "switch-output", required_argument, NULL, OPTION_SWITCH_OUTPUT },
		{ "switch-max-files", required_argument, NULL, OPTION_SWITCH_MAX_FILES },
		{ "kallsyms", required_argument, NULL, OPTION_KALLSYMS },
		{ "vmlinux", required_argument, NULL, OPTION_VMLINUX },
		{ "quiet", no_argument, NULL, 'q' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool of_locks = options->flags & STACKWELL_KERNEL_LOCKS;
	int option;

	while ((option = next_option(of_locks ? "lock record" : "record", argc, argv,
				     "+" SAMPLING_SHORT_OPTIONS "o:qvgh", long_options)) != -1) {
		if (option == 'h')
			return print_help(of_locks);
		if (parse_option(options, file, option))
			return EXIT_USAGE;
	}
	if (file->max_pieces && !record_file_switches(file)) {
		fail("--switch-max-files goes with --switch-output");
		return EXIT_USAGE;
	}
	if (sampling_options_finish(options, argv + optind) || record_file_claim_stdout(file))
		return EXIT_USAGE;
	return GO_ON;
}

int record_command(int argc, char **argv, u32 flags)
{
	struct sampling_options options = { .flags = flags };
	struct record_file file = { .path = "stackwell.data", .fd = -1 };
	int status = parse_options(&options, &file, argc, argv);

	if (status == GO_ON) {
		struct recorder *recorder = recorder_create(&options, &file);

		if (!recorder_start(recorder))
			recorder_run(recorder);
		status = recorder_finish(recorder);
	}
	record_file_free(&file);
	sampling_options_free(&options);
	return status;
}

static int run(int argc, char **argv)
{
	return record_command(argc, argv, 0);
}

COMMAND(record, .summary = "sample whole stacks into a file", .run = run);
