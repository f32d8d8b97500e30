/* SPDX-License-Identifier: GPL-2.0 */
/* Functions attached to the kernel's tracepoints, which are found by name: few are exported. */
#ifndef STACKWELL_TRACEPOINTS_H
#define STACKWELL_TRACEPOINTS_H

#include <linux/tracepoint.h>

struct hook {
	struct tracepoint *tracepoint; /* NULL while not attached */
	void *function;
	void *data;
};

int sw_hook_attach(struct hook *hook, const char *name, void *function, void *data);

/* Does not compile if @function has other parameters than the tracepoint. */
#define HOOK_ATTACH(hook, name, function, data) \
	(check_trace_callback_type_##name(function), sw_hook_attach(hook, #name, function, data))

/* Returns whether any was attached. They may still run until sw_hooks_synchronize() returns. */
bool sw_hooks_detach(struct hook *hooks, unsigned int count);
void sw_hooks_synchronize(void);

#endif
