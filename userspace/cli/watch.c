// SPDX-License-Identifier: GPL-2.0
#include "cli/watch.h"

#include <stdio.h>

#include "base/message.h"

int watch_parse_option(struct watch *watch, int option, const char *argument)
{
	int result;

	if (option == '?')
		return -1;
	if (option == 'g')
		return 0;
	result = selection_parse_option(&watch->selection, option, argument);
	if (!result)
		*vector_push(&watch->deferred) = (struct deferred_option){ option, argument };
	return MIN(result, 0);
}

/* What an option for sampling means for a recording, or 0. */
static int filter_option(int option)
{
	switch (option) {
	case 'p':
		return SELECT_PID;
	case 't':
		return SELECT_TID;
	case 'C':
		return SELECT_CPU;
	case 'e':
		return SELECT_EVENT;
	case OPTION_MAX_STACK:
		return SELECT_MAX_STACK;
	default:
		return 0;
	}
}

static const char *long_name(int option)
{
	static const struct option options[] = { SAMPLING_LONG_OPTIONS };
	size_t i = 0;

	while (i < ARRAY_SIZE(options) - 1 && options[i].val != option)
		i++;
	return options[i].name;
}

static int finish_recording(struct watch *watch, const char *command, char **rest)
{
	for (size_t i = 0; i < watch->deferred.count; i++) {
		const struct deferred_option *given = &watch->deferred.items[i];
		int option = filter_option(given->option);

		if (!option)
			return fail("--%s is for sampling, and does not go with -i",
				    long_name(given->option));
		if (selection_parse_option(&watch->selection, option, given->argument) < 0)
			return -1;
	}
	return selection_finish(&watch->selection, command, rest);
}

static int finish_live(struct watch *watch, const char *command, char **rest, bool is_default)
{
	struct sampling_options *sampling = &watch->sampling;
	enum show show = watch->selection.show;

	for (size_t i = 0; i < watch->deferred.count; i++) {
		if (sampling_parse_option(sampling, watch->deferred.items[i].option,
					  watch->deferred.items[i].argument) < 0)
			return -1;
	}
	if (is_default && !target_is_given(&sampling->target) && !*rest)
		sampling->target.all_cpus = true;
	if (show == SHOW_OFF_CPU || show == SHOW_WALL)
		sampling->flags |= STACKWELL_OFF_CPU;
	if (show == SHOW_LOCK)
		sampling->flags |= STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES;
	sampling->kallsyms = watch->selection.resolver.kallsyms;
	sampling->vmlinux = watch->selection.resolver.vmlinux;
	if (sampling_options_finish(sampling, rest) ||
	    selection_finish(&watch->selection, command, NULL))
		return -1;
	watch->selection.inputs.count = 0;
	return 0;
}

int watch_finish(struct watch *watch, const char *command, char **rest, bool is_live_by_default)
{
	watch->is_live = is_live_by_default || *rest;
	for (size_t i = 0; i < watch->deferred.count; i++) {
		int option = watch->deferred.items[i].option;

		watch->is_live |= option != 'e' && option != OPTION_MAX_STACK;
	}
	if (watch->selection.inputs.count)
		watch->is_live = false;
	if (watch->is_live)
		return finish_live(watch, command, rest, is_live_by_default);
	return finish_recording(watch, command, rest);
}

int watch_start(struct watch *watch, struct stream *stream)
{
	int fd;

	if (!watch->is_live)
		return stream_open(stream);
	watch->live = live_start(&watch->sampling, &fd);
	return watch->live ? stream_attach(stream, fd) : -1;
}

int watch_stop(struct watch *watch)
{
	struct live *live = watch->live;

	watch->live = NULL;
	return live ? live_finish(live) : 0;
}

void watch_free(struct watch *watch)
{
	selection_free(&watch->selection);
	sampling_options_free(&watch->sampling);
	vector_free(&watch->deferred);
}

int watch_print_help(const char *help, const char *examples)
{
	return printf("%s\n%s\n%s%s\n"
		      "With -i, --pid, --tid, --cpu, --event and --max-stack filter the recording.\n"
		      "Without it, they say what to sample.\n%s",
		      help, target_help, sampling_help, selection_help, examples) < 0;
}
