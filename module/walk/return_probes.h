/* SPDX-License-Identifier: GPL-2.0 */
/* The return addresses that uprobes have displaced in the current thread. May run in NMI. */
#ifndef STACKWELL_RETURN_PROBES_H
#define STACKWELL_RETURN_PROBES_H

#include <linux/sched.h>
#include <linux/uaccess.h>
#include <linux/uprobes.h>
#include <stackwell/isa.h>

/* The kernel's own limit on their nesting. */
#define MAX_RETURN_PROBES 64

struct return_probe {
	u64 cfa; /* of the probed frame */
	u64 return_address;
};

/* The kernel's record of the probe nearest the leaf, or NULL. */
static inline const void *sw_return_probe_first(void)
{
	const void *first = NULL;
#ifdef CONFIG_UPROBES
	const struct uprobe_task *task = READ_ONCE(current->utask);

	if (task && get_kernel_nofault(first, (const void *const *)&task->return_instances))
		return NULL;
#endif
	return first;
}

/*
 * Reads the record at *@cursor, and moves that towards the root. The kernel frees a record before
 * it unlinks it, with interrupts on, so what is read here may be any bytes or no memory at all.
 */
static inline bool sw_return_probe_next(const struct isa *isa, const void **cursor,
					struct return_probe *probe)
{
#ifdef CONFIG_UPROBES
	struct return_instance copy;

	if (!*cursor || copy_from_kernel_nofault(&copy, *cursor, sizeof(copy)) ||
	    copy.stack >= TASK_SIZE_MAX || copy.orig_ret_vaddr >= TASK_SIZE_MAX)
		return false;
	/* It has the stack pointer at the function's entry. */
	probe->cfa = copy.stack + (isa->link == NO_REGISTER ? isa->word : 0);
	probe->return_address = copy.orig_ret_vaddr;
	*cursor = copy.next;
	return true;
#else
	return false;
#endif
}

#endif
