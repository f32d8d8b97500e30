/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where irq_work has no interrupt of its own, it waits for the next tick. By then a thread has run
 * on, and its stack is another. A timer that is due at once stands in for that interrupt.
 */
#ifndef STACKWELL_WORK_INTERRUPT_H
#define STACKWELL_WORK_INTERRUPT_H

#include "arch/arch.h"

#ifdef ARCH_INTERRUPT_IS_PENDING
void sw_work_interrupt_module_init(void);
void sw_work_interrupt_module_exit(void);
/*
 * Needs interrupts off. Returns whether irq_work will run as soon as they are on. It takes the
 * timers' lock and reads the clock, so it does nothing unless @may_use_timers.
 */
bool sw_work_interrupt_raise(bool may_use_timers);
#else
static inline void sw_work_interrupt_module_init(void)
{
}

static inline void sw_work_interrupt_module_exit(void)
{
}

static inline bool sw_work_interrupt_raise(bool may_use_timers)
{
	return true;
}
#endif

#endif
