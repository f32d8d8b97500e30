/* SPDX-License-Identifier: GPL-2.0 */
/* Functions attached to the kernel's tracepoints, which are found by name: few are exported. */
#ifndef STACKWELL_PROBES_H
#define STACKWELL_PROBES_H

#include <linux/tracepoint.h>

struct probe {
	struct tracepoint *tracepoint; /* NULL while not attached */
	void *function;
	void *data;
};

int probe_attach(struct probe *probe, const char *name, void *function, void *data);

/* Does not compile if @function has other parameters than the tracepoint. */
#define PROBE_ATTACH(probe, name, function, data) \
	(check_trace_callback_type_##name(function), probe_attach(probe, #name, function, data))

/* Returns whether any was attached. They may still run until probes_synchronize() returns. */
bool probes_detach(struct probe *probes, unsigned int count);
void probes_synchronize(void);

#endif
