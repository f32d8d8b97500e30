// SPDX-License-Identifier: GPL-2.0
#include "cli/options/options.h"

#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

#include "base/message.h"

const char selection_help[] =
	"\nWhich samples and frames:\n"
	"      --show WHAT          cpu, off-cpu, wall or lock (what the recording was made for)\n"
	"      --event NAME         one of several recorded events\n"
	"      --comm NAME[,NAME]   only threads of these names\n"
	"      --pid PID[,PID]      only these processes\n"
	"      --tid TID[,TID]      only these threads\n"
	"      --cpu LIST           only these CPUs: 0,2-5\n"
	"      --time START,END     seconds as dump prints them; +1,+2.5 from the start; 10%-20%\n"
	"      --focus REGEX        only stacks with a function that matches\n"
	"      --ignore REGEX       no stacks with a function that matches\n"
	"      --max-stack N        only the N frames nearest to the leaf\n"
	"      --kernel-only        only the kernel part of each stack\n"
	"      --user-only          only the user part of each stack\n"
	"      --fold-recursion     show a repeated cycle of calls once, with its count\n"
	"      --no-fold-recursion  show every frame\n"
	"\nNames:\n"
	"      --no-demangle        show C++ and Rust names as the linker has them\n"
	"      --inline             show inlined functions as frames\n"
	"      --lines              show source files and lines\n"
	"      --debug-dir DIR      look for debug files here too; may be repeated\n"
	"      --symfs DIR          look for the recorded paths under DIR\n"
	"      --vmlinux FILE       the recorded kernel's image, for names and lines\n"
	"      --kallsyms FILE      a copy of the recorded kernel's /proc/kallsyms\n";

static int parse_show(struct selection *selection, const char *text)
{
	for (enum show show = SHOW_CPU; show <= SHOW_LOCK; show++) {
		if (!strcmp(text, show_name(show))) {
			selection->show = show;
			return 0;
		}
	}
	return fail("--show takes cpu, off-cpu, wall or lock, not '%s'", text);
}

/* The whole text counts as a name too, since a name may hold a comma. */
static void add_comms(struct selection *selection, const char *text)
{
	*vector_push(&selection->comms) = xstrdup(text);
	for (const char *end; (end = strchr(text, ',')); text = end + 1)
		*vector_push(&selection->comms) = xstrndup(text, end - text);
	*vector_push(&selection->comms) = xstrdup(text);
}

static int parse_ids(id_ranges *ids, const char *option, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	int result = 0;

	while (rest && !result) {
		char *second = strsep(&rest, ","), *word = strsep(&second, "-");
		u64 first, last;

		if (is_number(word, &first) && is_number(second ?: word, &last) && first <= last &&
		    last <= UINT32_MAX)
			*vector_push(ids) = (struct id_range){ first, last };
		else
			result = fail("%s takes numbers and ranges such as 1,4-7, not '%s'", option,
				      text);
	}
	free(copy);
	return result;
}

static int parse_pattern(regex_list *patterns, const char *option, const char *text)
{
	regex_t *pattern = xmalloc(sizeof(*pattern));
	int error = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
	char reason[128];

	if (!error) {
		*vector_push(patterns) = pattern;
		return 0;
	}
	regerror(error, pattern, reason, sizeof(reason));
	free(pattern);
	return fail("%s: '%s' is not a regular expression: %s", option, text, reason);
}

static int parse_seconds(const char *text, struct time_bound *bound)
{
	if (!text || !*text)
		return 0;
	bound->type = *text == '+' ? TIME_FROM_START : TIME_ABSOLUTE;
	return parse_duration("--time", text + (*text == '+'), NSEC_PER_SEC, &bound->ns);
}

/* START,END, where either may be missing. */
static int parse_time_range(struct selection *selection, char *text)
{
	struct time_range range = { 0 };

	if (parse_seconds(strsep(&text, ","), &range.start) || parse_seconds(text, &range.end))
		return -1;
	if (range.start.type == range.end.type && range.start.ns > range.end.ns)
		return fail("--time: the end is before the start");
	*vector_push(&selection->times) = range;
	return 0;
}

/* 10%-30%; or 10%/2, the second tenth; or 10%, the first. */
static int parse_time_share(struct selection *selection, char *text)
{
	struct time_range range = { .start.type = TIME_FRACTION, .end.type = TIME_FRACTION };
	char *rest;
	double first = strtod(text, &rest), from = -1, to = -1;
	u64 slice = 1;

	if (rest > text && !strncmp(rest, "%-", 2)) {
		to = strtod(rest + 2, &rest);
		from = strcmp(rest, "%") ? -1 : first;
	} else if (!strcmp(rest, "%") || (!strncmp(rest, "%/", 2) && is_number(rest + 2, &slice))) {
		to = first * (double)slice;
		from = to - first;
	}
	if (!(from >= 0 && from < to && to <= 100))
		return fail("--time takes shares such as 10%%-30%% or 10%%/2, not '%s'", text);
	range.start.fraction = from / 100;
	range.end.fraction = to / 100;
	*vector_push(&selection->times) = range;
	return 0;
}

static int parse_times(struct selection *selection, const char *text)
{
	bool in_shares = strchr(text, '%');
	char *copy = xstrdup(text), *rest = copy;
	int result = 0;

	while (rest && !result) {
		char *word = strsep(&rest, in_shares ? ", " : " ");

		if (!*word)
			result = fail("--time: '%s' has an empty range", text);
		else
			result = (in_shares ? parse_time_share : parse_time_range)(selection, word);
	}
	free(copy);
	return result;
}

static int check_path(const char *option, const char *path, bool wants_directory)
{
	struct stat status;

	if (stat(path, &status))
		return fail("%s %s: %m", option, path);
	if (S_ISDIR(status.st_mode) != wants_directory)
		return fail("%s %s: it takes a %s", option, path,
			    wants_directory ? "directory" : "file");
	return 0;
}

static int parse_naming_option(struct resolver_options *options, int option, const char *argument)
{
	switch (option) {
	case NAMING_NO_DEMANGLE:
		options->no_demangle = true;
		return 0;
	case NAMING_INLINE:
		options->inlines = true;
		return 0;
	case NAMING_LINES:
		options->lines = true;
		return 0;
	case NAMING_DEBUG_DIR:
		if (options->nr_debug_dirs == RESOLVER_MAX_DEBUG_DIRS)
			return fail("--debug-dir may be given at most %d times",
				    RESOLVER_MAX_DEBUG_DIRS);
		options->debug_dirs[options->nr_debug_dirs++] = argument;
		return check_path("--debug-dir", argument, true);
	case NAMING_SYMFS:
		options->symfs = argument;
		return check_path("--symfs", argument, true);
	case NAMING_VMLINUX:
		options->vmlinux = argument;
		return check_path("--vmlinux", argument, false);
	case NAMING_KALLSYMS:
		options->kallsyms = argument;
		return check_path("--kallsyms", argument, false);
	default:
		return -1;
	}
}

int selection_parse_option(struct selection *selection, int option, const char *argument)
{
	switch (option) {
	case 'i':
		*vector_push(&selection->inputs) = argument;
		return 0;
	case SELECT_SHOW:
		return parse_show(selection, argument);
	case SELECT_EVENT:
		selection->event = argument;
		return 0;
	case SELECT_COMM:
		add_comms(selection, argument);
		return 0;
	case SELECT_PID:
		return parse_ids(&selection->pids, "--pid", argument);
	case SELECT_TID:
		return parse_ids(&selection->tids, "--tid", argument);
	case SELECT_CPU:
		return parse_ids(&selection->cpus, "--cpu", argument);
	case SELECT_TIME:
		return parse_times(selection, argument);
	case SELECT_FOCUS:
		return parse_pattern(&selection->focus, "--focus", argument);
	case SELECT_IGNORE:
		return parse_pattern(&selection->ignore, "--ignore", argument);
	case SELECT_MAX_STACK:
		return parse_number("--max-stack", argument, 1, UINT32_MAX, &selection->max_stack);
	case SELECT_KERNEL_ONLY:
		selection->kernel_only = true;
		return 0;
	case SELECT_USER_ONLY:
		selection->user_only = true;
		return 0;
	case SELECT_FOLD:
	case SELECT_NO_FOLD:
		selection->folding = option == SELECT_FOLD ? FOLD_ON : FOLD_OFF;
		return 0;
	default:
		return parse_naming_option(&selection->resolver, option, argument);
	}
}

int selection_finish(struct selection *selection, const char *command, char **rest)
{
	if (rest && *rest)
		return fail("%s takes no word '%s'; a recording is named with -i FILE", command,
			    *rest);
	if (selection->kernel_only && selection->user_only)
		return fail("--kernel-only and --user-only together leave nothing to show");
	if (!selection->inputs.count)
		*vector_push(&selection->inputs) = DEFAULT_RECORDING;
	return 0;
}
