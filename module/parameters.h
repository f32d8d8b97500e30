/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_PARAMETERS_H
#define STACKWELL_PARAMETERS_H

#include <linux/types.h>

struct chain_limits {
	u32 max_stack;
	u32 max_contexts;
};

/* May change at any time: use READ_ONCE(). */
extern unsigned int sw_max_cpu_percent;

struct chain_limits sw_parameters_read(void);
/* Until sw_parameters_release(), writes to the limits fail with EBUSY. */
struct chain_limits sw_parameters_hold(void);
void sw_parameters_release(void);

#endif
