// SPDX-License-Identifier: GPL-2.0
#include "cli/options/options.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"
#include "cli/options/patterns.h"
#include "cli/options/times.h"
#include "recording/pieces.h"

struct selection the_selection;

int take_input(const char *path)
{
	*vector_push(&the_selection.inputs) = path;
	return 0;
}

int take_further_input(const char *path)
{
	u64 ended;

	/* A piece may have expired since the shell listed it. */
	if (access(path, F_OK) && !piece_name_parse(path, &ended))
		return fail("'%s' is no option, and no further file for -i: %m", path);
	the_selection.has_pattern = true;
	return take_input(path);
}

static int take_show(const char *text)
{
	if (!is_choice(text, show_names, ARRAY_SIZE(show_names), &the_selection.show))
		return fail("--show takes cpu, off-cpu, wall or lock, not '%s'", text);
	return 0;
}

static int take_frames(const char *text)
{
	static const char *const names[] = {
		[FRAMES_ALL] = "all", [FRAMES_PROGRAM] = "program", [FRAMES_NATIVE] = "native"
	};

	if (!is_choice(text, names, ARRAY_SIZE(names), &the_selection.frames))
		return fail("--frames takes all, program or native, not '%s'", text);
	return 0;
}

/* The whole text counts as a name too, since a name may hold a comma. */
static int add_names(name_list *names, const char *text)
{
	*vector_push(names) = xstrdup(text);
	for (const char *end; (end = strchr(text, ',')); text = end + 1)
		*vector_push(names) = xstrndup(text, end - text);
	*vector_push(names) = xstrdup(text);
	return 0;
}

int take_comms(const char *text)
{
	return add_names(&the_selection.comms, text);
}

static int take_cgroup_filter(const char *text)
{
	add_names(&the_selection.cgroups, text);
	for (size_t i = 0; i < the_selection.cgroups.count; i++) {
		if (!*the_selection.cgroups.items[i])
			return fail(
				"--cgroup takes paths or units' names, such as /system.slice or nginx, not '%s'",
				text);
	}
	return 0;
}

int take_dsos(const char *text)
{
	return add_names(&the_selection.dsos, text);
}

int take_symbols(const char *text)
{
	return add_names(&the_selection.symbols, text);
}

static int parse_ids(id_ranges *ids, const char *option, const char *text)
{
	AUTO_FREE char *copy = xstrdup(text);
	u64 first, last;

	for (char *rest = copy; rest;) {
		if (!take_range(&rest, UINT32_MAX, &first, &last))
			return fail("%s takes numbers and ranges such as 1,4-7, not '%s'", option,
				    text);
		*vector_push(ids) = (struct id_range){ first, last };
	}
	return 0;
}

static int take_pid_filter(const char *text)
{
	return parse_ids(&the_selection.pids, "--pid", text);
}

static int take_tid_filter(const char *text)
{
	return parse_ids(&the_selection.tids, "--tid", text);
}

int take_cpu_filter(const char *text)
{
	return parse_ids(&the_selection.cpus, "--cpu", text);
}

static int take_focus(const char *text)
{
	return regex_list_add(&the_selection.focus, "--focus", text);
}

static int take_ignore(const char *text)
{
	return regex_list_add(&the_selection.ignore, "--ignore", text);
}

static int take_times(const char *text)
{
	return time_ranges_parse(&the_selection.times, "--time", text);
}

static int take_min_wait_filter(const char *text)
{
	return parse_duration("--min-wait", text, NSEC_PER_USEC, &the_selection.min_wait_ns);
}

static int take_full_paths(const char *nothing)
{
	(void)nothing;
	the_selection.has_full_paths = the_selection.resolver.lines = true;
	return 0;
}

static int check_path(const char *option, const char *path, bool wants_directory)
{
	struct stat status;

	if (!path)
		return 0;
	if (stat(path, &status))
		return fail("%s %s: %m", option, path);
	if (S_ISDIR(status.st_mode) != wants_directory)
		return fail("%s %s: it takes a %s", option, path,
			    wants_directory ? "directory" : "file");
	return 0;
}

static int take_debug_dir(const char *path)
{
	struct resolver_options *naming = &the_selection.resolver;

	if (naming->nr_debug_dirs == RESOLVER_MAX_DEBUG_DIRS)
		return fail("--debug-dir may be given at most %d times", RESOLVER_MAX_DEBUG_DIRS);
	naming->debug_dirs[naming->nr_debug_dirs++] = path;
	return check_path("--debug-dir", path, true);
}

const struct cli_option selection_table[] = {
	{ .help = "\nWhich samples and frames:" },
	{ "show", 0, "WHAT", "cpu, off-cpu, wall or lock (what the recording was made for)",
	  .take = take_show },
	{ "event", 0, "NAME", "the samples of this recorded event", .text = &the_selection.event },
	{ "comm", 0, "NAME[,NAME]", "only threads of these names", .alias = "comms",
	  .take = take_comms },
	{ "pid", 0, "PID[,PID]", "only these processes", .take = take_pid_filter },
	{ "tid", 0, "TID[,TID]", "only these threads", .take = take_tid_filter },
	{ "cpu", 0, "LIST", "only these CPUs: 0,2-5", .take = take_cpu_filter },
	{ "cgroup", 0, "NAME[,NAME]",
	  "only these cgroups and those below: a path, or a unit's name", .alias = "cgroups",
	  .take = take_cgroup_filter },
	{ "no-idle", 0, NULL, "not the idle task, swapper", .set = &the_selection.without_idle },
	{ "time", 0, "START,END",
	  "14:05,14:07, 2026-12-25T14:05Z,+2m or -15m by the clock;\n"
	  "+1,+2.5 from the start; 10%-20%; or seconds as dump prints them",
	  .take = take_times },
	{ "min-wait", 0, "TIME", "only waits this long: microseconds, or with ns, ms or s",
	  .take = take_min_wait_filter },
	{ "focus", 0, "REGEX", "only stacks with a function that matches", .take = take_focus },
	{ "ignore", 0, "REGEX", "no stacks with a function that matches", .take = take_ignore },
	{ "max-stack", 0, "N", "only the N frames nearest to the leaf",
	  .number = &the_selection.max_stack, .max = UINT32_MAX },
	{ "kernel-only", 0, NULL, "only the kernel part of each stack",
	  .set = &the_selection.kernel_only },
	{ "user-only", 0, NULL, "only the user part of each stack",
	  .set = &the_selection.user_only },
	{ "no-wakers", 0, NULL, "leave out the stacks beyond [woken by]",
	  .set = &the_selection.no_wakers },
	{ "frames", 0, "WHICH",
	  "in Python, Java, ...: program hides the runtime's own, native the\n"
	  "program's; all is the default only of dump, folded and pprof",
	  .take = take_frames },
	{ "fold-recursion", 0, NULL, "show a repeated cycle of calls once, with its count",
	  .choice = &the_selection.folding, .value = FOLD_ON },
	{ "no-fold-recursion", 0, NULL, "show every frame", .choice = &the_selection.folding,
	  .value = FOLD_OFF },
	{ .help = "\nNames:" },
	{ "no-demangle", 0, NULL, "show C++ and Rust names as the linker has them",
	  .set = &the_selection.resolver.no_demangle },
	{ "inline", 0, NULL, "show inlined functions as frames",
	  .set = &the_selection.resolver.inlines },
	{ "lines", 0, NULL, "show source files and lines", .set = &the_selection.resolver.lines },
	{ "full-source-path", 0, NULL, "the same, with the files' folders",
	  .take = take_full_paths },
	{ "debug-dir", 0, "DIR", "look for debug files here too; may be repeated",
	  .take = take_debug_dir },
	{ "symfs", 0, "DIR", "look for the recorded paths under DIR",
	  .text = &the_selection.resolver.symfs },
	{ "vmlinux", 0, "FILE", "the recorded kernel's image, for names and lines",
	  .text = &the_selection.resolver.vmlinux },
	{ "kallsyms", 0, "FILE", "a copy of the recorded kernel's /proc/kallsyms",
	  .text = &the_selection.resolver.kallsyms },
	{ 0 },
};

int selection_finish(const char *command, char **rest)
{
	if (check_path("--symfs", the_selection.resolver.symfs, true) ||
	    check_path("--vmlinux", the_selection.resolver.vmlinux, false) ||
	    check_path("--kallsyms", the_selection.resolver.kallsyms, false))
		return -1;
	if (rest && *rest)
		return fail("%s takes no word '%s'; a recording is named with -i FILE", command,
			    *rest);
	if (the_selection.kernel_only && the_selection.user_only)
		return fail("--kernel-only and --user-only together leave nothing to show");
	return the_selection.inputs.count ? 0 : take_input(DEFAULT_RECORDING);
}
