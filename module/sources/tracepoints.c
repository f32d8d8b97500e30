// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "sources/tracepoints.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void compare(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

int sw_hook_attach(struct hook *hook, const char *name, void *function, void *data)
{
	struct search search = { .name = name };
	int error;

	for_each_kernel_tracepoint(compare, &search);
	if (!search.found)
		return -EOPNOTSUPP;
	error = tracepoint_probe_register(search.found, function, data);
	if (!error)
		*hook = (struct hook){ search.found, function, data };
	return error;
}

bool sw_hooks_detach(struct hook *hooks, unsigned int count)
{
	bool any = false;

	for (struct hook *hook = hooks; hook < hooks + count; hook++) {
		if (!hook->tracepoint)
			continue;
		tracepoint_probe_unregister(hook->tracepoint, hook->function, hook->data);
		hook->tracepoint = NULL;
		any = true;
	}
	return any;
}

void sw_hooks_synchronize(void)
{
	tracepoint_synchronize_unregister();
}
