/* SPDX-License-Identifier: GPL-2.0 */
/* arm exports its unwinder only as a loop, whose callback changed in Linux 6.2. */
#ifndef STACKWELL_COMPAT_ARM_UNWIND_H
#define STACKWELL_COMPAT_ARM_UNWIND_H

#include <linux/sched.h>

#include <asm/stacktrace.h>

#ifdef CONFIG_ARCH_STACKWALK
static inline bool compat_stop_at_caller(void *frames_seen, unsigned long pc)
{
	return ++*(int *)frames_seen < 2;
}
#else
static inline int compat_stop_at_caller(struct stackframe *frame, void *frames_seen)
{
	return ++*(int *)frames_seen == 2;
}
#endif

/* Returns whether @frame has become its caller's. */
static inline bool compat_unwind_once(struct stackframe *frame)
{
	int frames_seen = 0;

	walk_stackframe(frame, compat_stop_at_caller, &frames_seen);
	return frames_seen == 2;
}

#endif
