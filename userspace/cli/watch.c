// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

#include <string.h>

/* The long name of an option for sampling; NULL for any other. */
static const char *sampling_name(int option)
{
	static const struct option options[] = { SAMPLING_LONG_OPTIONS, { 0 } };
	const struct option *found = options;

	while (found->name && found->val != option)
		found++;
	return found->name;
}

int watch_parse_option(struct view *view, int option)
{
	if (sampling_name(option))
		*vector_push(&view->deferred) = (struct deferred_option){ option, optarg };
	else if (option != 'g')
		return view_parse_option(view, option);
	return 0;
}

/* The filter of a recording that has the long @name of an option for sampling, or 0. */
static int filter_option(const char *name)
{
	static const struct option options[] = { SELECTION_LONG_OPTIONS };

	for (size_t i = 0; i < ARRAY_SIZE(options); i++) {
		if (!strcmp(options[i].name, name))
			return options[i].val;
	}
	return 0;
}

static int finish_recording(struct view *view, const char *command, char **rest)
{
	for (size_t i = 0; i < view->deferred.count; i++) {
		const struct deferred_option *given = &view->deferred.items[i];
		const char *name = sampling_name(given->option);
		int option = filter_option(name);

		if (!option)
			return fail("--%s is for sampling, and does not go with -i", name);
		if (selection_parse_option(&view->selection, option, given->argument))
			return -1;
	}
	return selection_finish(&view->selection, command, rest);
}

static int finish_live(struct view *view, const char *command, char **rest, bool is_default)
{
	struct sampling_options *sampling = &view->sampling;
	enum show show = view->selection.show;

	for (size_t i = 0; i < view->deferred.count; i++) {
		if (sampling_parse_option(sampling, view->deferred.items[i].option,
					  view->deferred.items[i].argument) < 0)
			return -1;
	}
	if (is_default && !target_is_given(&sampling->target) && !*rest)
		sampling->target.all_cpus = true;
	if (show == SHOW_OFF_CPU || show == SHOW_WALL)
		sampling->flags |= STACKWELL_OFF_CPU;
	if (show == SHOW_LOCK)
		sampling->flags |= STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES;
	sampling->kallsyms = view->selection.resolver.kallsyms;
	sampling->vmlinux = view->selection.resolver.vmlinux;
	if (sampling_options_finish(sampling, rest) ||
	    selection_finish(&view->selection, command, NULL))
		return -1;
	view->selection.inputs.count = 0;
	return 0;
}

int watch_finish(struct view *view, const char *command, char **rest, bool is_live_by_default)
{
	view->is_live = is_live_by_default || *rest;
	for (size_t i = 0; i < view->deferred.count; i++) {
		int option = view->deferred.items[i].option;

		view->is_live |= option != 'e' && option != OPTION_MAX_STACK;
	}
	if (view->selection.inputs.count)
		view->is_live = false;
	if (view->is_live)
		return finish_live(view, command, rest, is_live_by_default);
	return finish_recording(view, command, rest);
}

int watch_start(struct view *view)
{
	int fd;

	if (!view->is_live)
		return stream_open(&view->profile.stream);
	view->live = live_start(&view->sampling, &fd);
	return view->live ? stream_attach(&view->profile.stream, fd) : -1;
}

int watch_print_help(const char *help, const char *examples)
{
	return printf("%s\n%s\n%s%s\n"
		      "With -i, --pid, --tid, --cpu, --event and --max-stack filter the recording.\n"
		      "Without it, they say what to sample.\n%s",
		      help, target_help, sampling_help, selection_help, examples) < 0;
}
