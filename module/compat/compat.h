/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels. probe.sh finds the HAVE_ macros. */
#ifndef STACKWELL_COMPAT_H
#define STACKWELL_COMPAT_H

#include <linux/fs.h>
#include <linux/mm.h>

#include "compat/features.h"

static inline void compat_vm_flags_set(struct vm_area_struct *vma, unsigned long flags)
{
#ifdef HAVE_VM_FLAGS_SET
	vm_flags_set(vma, flags);
#else
	vma->vm_flags |= flags;
#endif
}

static inline struct timespec64 compat_inode_ctime(const struct inode *inode)
{
#ifdef HAVE_INODE_GET_CTIME
	return inode_get_ctime(inode);
#else
	return inode->i_ctime;
#endif
}

static inline struct timespec64 compat_inode_mtime(const struct inode *inode)
{
#ifdef HAVE_INODE_GET_MTIME
	return inode_get_mtime(inode);
#else
	return inode->i_mtime;
#endif
}

/* The path that the user opened, which on an overlay mount is not that of the mapped file. */
static inline const struct path *compat_file_user_path(struct file *file)
{
#ifdef HAVE_FILE_USER_PATH
	return file_user_path(file);
#else
	return &file->f_path;
#endif
}

/* Where powerpc checkpoints an interrupt's frame, in bytes from its start. */
#ifdef STACK_INT_FRAME_MARKER
#define COMPAT_INTERRUPT_MARKER STACK_INT_FRAME_MARKER
#else
#define COMPAT_INTERRUPT_MARKER (STACK_FRAME_MARKER * sizeof(long))
#endif

/* Where this is true, compat_mm_changes() grows with each release of mmap_lock by a writer. */
#if defined(HAVE_MM_LOCK_COUNT) || defined(HAVE_MM_LOCK_SEQCOUNT)
#define COMPAT_MM_COUNTS_CHANGES true
#else
#define COMPAT_MM_COUNTS_CHANGES false
#endif

static inline u32 compat_mm_changes(const struct mm_struct *mm)
{
#if defined(HAVE_MM_LOCK_SEQCOUNT)
	return READ_ONCE(mm->mm_lock_seq.sequence);
#elif defined(HAVE_MM_LOCK_COUNT)
	return READ_ONCE(mm->mm_lock_seq);
#else
	return 0;
#endif
}

#endif
