// SPDX-License-Identifier: GPL-2.0
#include <stdint.h>
#include <string.h>

#include "base/message.h"
#include "cli/command.h"
#include "cli/options/options.h"
#include "record/recorder.h"

static struct record_file file = { .path = DEFAULT_RECORDING, .fd = -1 };

static int take_output(const char *path)
{
	file.path = path;
	return *path ? 0 : fail("-o takes a file's name");
}

/* As in perf, m is minutes and M is megabytes. */
static int take_switch(const char *text)
{
	const char *unit = text + strspn(text, "0123456789.");
	int result;

	file.switch_ns = file.switch_bytes = 0;
	file.switches_on_signal = !strcmp(text, "signal");
	if (file.switches_on_signal)
		return 0;
	if (unit == text || !*unit)
		return fail(
			"--switch-output takes a time such as 10m, a size such as 100M, or signal, not '%s'",
			text);
	if (strchr("BKkMGT", *unit))
		result = parse_size("--switch-output", text, &file.switch_bytes);
	else
		result = parse_duration("--switch-output", text, NSEC_PER_SEC, &file.switch_ns);
	if (!result && !record_file_switches(&file))
		return fail("--switch-output must be more than 0");
	return result;
}

static int take_max_size(const char *text)
{
	return parse_size("--max-size", text, &file.max_bytes);
}

static const struct cli_option options[] = {
	{ "output", 'o', "FILE", "instead of stackwell.data; - is standard output",
	  .take = take_output },
	{ "switch-output", 0, "TIME|SIZE|signal",
	  "write pieces FILE.TIMESTAMP, such as one every 10m or 100M;\n"
	  "SIGUSR2 begins the next at once",
	  .take = take_switch },
	{ "switch-max-files", 0, "N", "keep only the newest N pieces", .number = &file.max_pieces,
	  .max = UINT32_MAX },
	{ "max-size", 0, "SIZE", "stop once this much is written, such as 500M",
	  .take = take_max_size },
	{ "kallsyms", 0, "FILE", "take the kernel's names from this file",
	  .text = &the_sampling.kallsyms },
	{ "vmlinux", 0, "FILE", "or from this one", .text = &the_sampling.vmlinux },
	{ "quiet", 'q', NULL, "no progress line and no summary", .set = &the_sampling.quiet },
	{ "verbose", 'v', NULL, "add the time and memory used to the summary",
	  .set = &the_sampling.verbose },
	{ .letter = 'g', .help = "changes nothing: there are always stacks" },
	{ .letter = 'i', .set = &the_sampling.target.no_inherit },
	{ 0 },
};

static const struct syntax syntax = {
	.command = "record",
	.usage =
		"usage: stackwell record [TARGET] [SAMPLING] [OPTION...] [-- COMMAND...]\n"
		"\n"
		"Samples whole stacks into a file, until the command or the time ends, or Ctrl-C.\n\n",
	.tables = { options, target_table, sampling_table },
	.examples = "\nExamples:\n"
		    "  sudo stackwell record -- ./app --its-flag\n"
		    "  sudo stackwell record -a --duration 10\n"
		    "  sudo stackwell record -p 1234 --off-cpu --min-wait 1ms\n"
		    "  sudo stackwell record -a -F 49 --switch-output 10m --switch-max-files 144\n",
	.options_come_first = true,
};

static const struct syntax lock_syntax = {
	.command = "lock record",
	.usage =
		"usage: stackwell lock record [TARGET] [OPTION...] [-- COMMAND...]\n"
		"\n"
		"Records every wait for a kernel lock or a futex, with its whole stack. With -e, it\n"
		"samples that event too.\n\n",
	.tables = { options, target_table, sampling_table },
	.examples = "\nExamples:\n"
		    "  sudo stackwell lock record -- ./app\n"
		    "  sudo stackwell lock record -a --duration 10 --min-wait 10us\n",
	.options_come_first = true,
};

static int prepare(char **rest)
{
	if (file.max_pieces && !record_file_switches(&file))
		return fail("--switch-max-files goes with --switch-output");
	return sampling_options_finish(&the_sampling, rest) ?: record_file_claim_stdout(&file);
}

static int prepare_for_locks(char **rest)
{
	the_sampling.flags |= STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES;
	return prepare(rest);
}

static int record(void)
{
	if (!recorder_start(&the_sampling, &file))
		recorder_run();
	return recorder_finish();
}

const struct command lock_record_command = { .syntax = &lock_syntax,
					     .prepare = prepare_for_locks,
					     .run = record };

COMMAND(record, .summary = "sample whole stacks into a file", .run = record);
