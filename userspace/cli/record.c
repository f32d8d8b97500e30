// SPDX-License-Identifier: GPL-2.0
#include <grp.h>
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

static int take_age_of_pieces(const char *text)
{
	if (parse_duration("--switch-max-age", text, NSEC_PER_SEC, &file.series.max_age_ns))
		return -1;
	return file.series.max_age_ns ? 0 : fail("--switch-max-age must be more than 0");
}

static int take_size_of_pieces(const char *text)
{
	if (parse_size("--switch-max-size", text, &file.series.max_bytes))
		return -1;
	return file.series.max_bytes ? 0 : fail("--switch-max-size must be more than 0");
}

static int take_readers(const char *name)
{
	const struct group *group = getgrnam(name);

	file.has_group = group;
	file.group = group ? group->gr_gid : 0;
	return group ? 0 : fail("--readable-by: no group '%s'", name);
}

static const struct cli_option options[] = {
	{ "output", 'o', "FILE", "instead of stackwell.data; - is standard output",
	  .take = take_output },
	{ "switch-output", 0, "TIME|SIZE|signal",
	  "write pieces FILE.TIMESTAMP, such as one every 10m or 100M;\n"
	  "SIGUSR2 begins the next at once",
	  .take = take_switch },
	{ "switch-max-files", 0, "N", "keep only the newest N pieces of this run",
	  .number = &file.series.max_pieces, .max = UINT32_MAX },
	{ "switch-max-age", 0, "TIME", "remove older pieces, of earlier runs too, such as 7d",
	  .take = take_age_of_pieces },
	{ "switch-max-size", 0, "SIZE", "and the oldest of more than this in all, such as 1G",
	  .take = take_size_of_pieces },
	{ "readable-by", 0, "GROUP", "let this group read the recording", .take = take_readers },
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
	if ((file.series.max_pieces || series_is_lasting(&file.series)) &&
	    !record_file_switches(&file))
		return fail("--switch-max-%s goes with --switch-output",
			    file.series.max_pieces ? "files" :
			    file.series.max_bytes  ? "size" :
						     "age");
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
