// SPDX-License-Identifier: GPL-2.0
#include <linux/string.h>

#include "probes.h"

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

int probe_attach(struct probe *probe, const char *name, void *function, void *data)
{
	struct search search = { .name = name };
	int error;

	for_each_kernel_tracepoint(compare, &search);
	if (!search.found)
		return -EOPNOTSUPP;
	error = tracepoint_probe_register(search.found, function, data);
	if (!error)
		*probe = (struct probe){ search.found, function, data };
	return error;
}

bool probes_detach(struct probe *probes, unsigned int count)
{
	bool any = false;

	for (struct probe *probe = probes; probe < probes + count; probe++) {
		if (!probe->tracepoint)
			continue;
		tracepoint_probe_unregister(probe->tracepoint, probe->function, probe->data);
		probe->tracepoint = NULL;
		any = true;
	}
	return any;
}

void probes_synchronize(void)
{
	tracepoint_synchronize_unregister();
}
