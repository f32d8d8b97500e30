// SPDX-License-Identifier: GPL-2.0
#include "cli/view.h"

#include <string.h>

struct deferred_option {
	const struct cli_option *option;
	const char *argument;
};

/* --pid and its like choose a target, or filter a recording: that depends on -i. */
static VECTOR(struct deferred_option) deferred;

int watch_take(const struct cli_option *option, const char *argument)
{
	if (!option->name || (!option_find(target_table, option->name) &&
			      !option_find(sampling_table, option->name)))
		return option_take(option, argument);
	*vector_push(&deferred) = (struct deferred_option){ option, argument };
	return 0;
}

static int finish_recording(const char *command, char **rest)
{
	for (size_t i = 0; i < deferred.count; i++) {
		const char *name = deferred.items[i].option->name;
		const struct cli_option *filter = option_find(selection_table, name);

		if (!filter)
			return fail("--%s is for sampling, and does not go with -i", name);
		if (option_take(filter, deferred.items[i].argument))
			return -1;
	}
	return selection_finish(command, rest);
}

static int finish_live(const char *command, char **rest, bool is_default)
{
	enum show show = the_selection.show;

	for (size_t i = 0; i < deferred.count; i++) {
		if (option_take(deferred.items[i].option, deferred.items[i].argument))
			return -1;
	}
	if (is_default && !target_is_given(&the_sampling.target) && !*rest)
		the_sampling.target.all_cpus = true;
	if (show == SHOW_OFF_CPU || show == SHOW_WALL)
		the_sampling.flags |= STACKWELL_OFF_CPU;
	if (show == SHOW_LOCK)
		the_sampling.flags |= STACKWELL_KERNEL_LOCKS | STACKWELL_FUTEXES;
	the_sampling.kallsyms = the_selection.resolver.kallsyms;
	the_sampling.vmlinux = the_selection.resolver.vmlinux;
	if (sampling_options_finish(&the_sampling, rest) || selection_finish(command, NULL))
		return -1;
	the_selection.inputs.count = 0;
	return 0;
}

int watch_finish(const char *command, char **rest, bool is_live_by_default)
{
	view.is_live = is_live_by_default || *rest;
	for (size_t i = 0; i < deferred.count; i++) {
		const char *name = deferred.items[i].option->name;

		view.is_live |=
			!option_find(sampling_table, name) || !option_find(selection_table, name);
	}
	if (the_selection.inputs.count)
		view.is_live = false;
	if (view.is_live)
		return finish_live(command, rest, is_live_by_default);
	return finish_recording(command, rest);
}

int watch_start(void)
{
	int fd;

	if (!view.is_live)
		return stream_open(&view.profile.stream);
	fd = live_start(&the_sampling);
	view.has_started_sampling = fd >= 0;
	return fd < 0 ? -1 : stream_attach(&view.profile.stream, fd);
}
