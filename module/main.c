// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "device.h"
#include "maps/holds.h"
#include "sample/work_interrupt.h"
#include "sources/perf_events.h"

static int __init stackwell_init(void)
{
	const char *obstacle = ARCH_OBSTACLE;
	int error;

	if (obstacle) {
		pr_err("stackwell: cannot run here: %s\n", obstacle);
		return -ENODEV;
	}
	sw_work_interrupt_module_init();
	error = sw_holds_module_init();
	if (error)
		return error;
	error = sw_perf_events_module_init();
	if (error)
		goto exit_holds;
	error = sw_device_module_init();
	if (error)
		goto exit_events;
	return 0;

exit_events:
	sw_perf_events_module_exit();
exit_holds:
	sw_holds_module_exit();
	return error;
}

/* An open or mapped device holds the module, so there is no sampler by now. */
static void __exit stackwell_exit(void)
{
	sw_device_module_exit();
	sw_perf_events_module_exit();
	sw_holds_module_exit();
	sw_work_interrupt_module_exit();
}

module_init(stackwell_init);
module_exit(stackwell_exit);

MODULE_DESCRIPTION("Stack profiler for whole stacks of any depth");
MODULE_LICENSE("GPL");
MODULE_VERSION(STACKWELL_VERSION);
