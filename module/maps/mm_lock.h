/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the VMAs of an mm from sw_task_grab_mm() while they are read. Both may sleep. */
#ifndef STACKWELL_MM_LOCK_H
#define STACKWELL_MM_LOCK_H

#include <linux/sched/mm.h>

#include "maps/holds.h"

/* Takes the lock if the mm still has its VMAs. */
static inline int sw_mm_lock_if_alive(struct mm_struct *mm, bool may_wait)
{
	if (may_wait ? down_read_killable(&mm->mmap_lock) : !down_read_trylock(&mm->mmap_lock))
		return -EINTR;
	if (COMPAT_EXIT_LOCKS_VMAS ? atomic_read(&mm->mm_users) : mmget_not_zero(mm))
		return 0;
	up_read(&mm->mmap_lock);
	return -ESRCH;
}

static inline void sw_mm_unlock(struct mm_struct *mm)
{
	up_read(&mm->mmap_lock);
	if (!COMPAT_EXIT_LOCKS_VMAS && !atomic_add_unless(&mm->mm_users, -1, 1))
		sw_holds_put_mm(mm);
}

#endif
