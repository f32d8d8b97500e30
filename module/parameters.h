/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKWELL_PARAMETERS_H
#define STACKWELL_PARAMETERS_H

#include <linux/types.h>

#define DEFAULT_MAX_STACK 32768U

struct chain_limits {
	u32 max_stack;
	u32 max_contexts;
};

/* May change at any time: use READ_ONCE(). */
extern unsigned int sw_max_cpu_percent;

/* Takes the path of a PMU's samples for all of them, since few guests have a PMU. */
#ifdef STACKWELL_TESTING
extern bool sw_always_defer;
#else
#define sw_always_defer false
#endif

struct chain_limits sw_parameters_read(void);
/* Until sw_parameters_release(), writes to the limits fail with EBUSY. */
struct chain_limits sw_parameters_hold(void);
void sw_parameters_release(void);

#endif
