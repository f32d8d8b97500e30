/* SPDX-License-Identifier: GPL-2.0 */
/* The return addresses that uprobes have displaced in the current thread. May run in NMI. */
#ifndef STACKWELL_RETURN_PROBES_H
#define STACKWELL_RETURN_PROBES_H

#include <linux/sched.h>
#include <linux/uprobes.h>
#include <stackwell/isa.h>

/* The kernel's own limit on their nesting. */
#define MAX_RETURN_PROBES 64

struct return_probe {
	u64 cfa; /* of the probed frame */
	u64 return_address;
};

/* Finds number @index, counted from the leaf. */
static inline bool return_probe_get(const struct isa *isa, unsigned int index,
				    struct return_probe *probe)
{
#ifdef CONFIG_UPROBES
	const struct uprobe_task *task = READ_ONCE(current->utask);
	const struct return_instance *instance = task ? READ_ONCE(task->return_instances) : NULL;

	for (; instance && index < MAX_RETURN_PROBES; instance = READ_ONCE(instance->next)) {
		if (index--)
			continue;
		/* It has the stack pointer at the function's entry. */
		probe->cfa = instance->stack + (isa->link == NO_REGISTER ? isa->word : 0);
		probe->return_address = instance->orig_ret_vaddr;
		return true;
	}
#endif
	return false;
}

#endif
