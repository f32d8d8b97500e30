/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between kernels. probe.sh finds the HAVE_ macros. */
#ifndef STACKWELL_COMPAT_H
#define STACKWELL_COMPAT_H

#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/version.h>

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

static inline bool compat_file_get_unless_freed(struct file *file)
{
#ifdef HAVE_FILE_REF
	return file_ref_get(&file->f_ref);
#else
	return atomic_long_inc_not_zero(&file->f_count);
#endif
}

/* From 6.18 a cgroup's quota stops each thread by itself, on its way back to user mode. */
static inline bool compat_task_is_throttled(const struct task_struct *task)
{
#ifdef HAVE_TASK_THROTTLED
	return task->throttled;
#else
	return false;
#endif
}

/* Where powerpc marks an interrupt's frame, in bytes from its start. */
#ifdef STACK_INT_FRAME_MARKER
#define COMPAT_INTERRUPT_MARKER STACK_INT_FRAME_MARKER
#else
#define COMPAT_INTERRUPT_MARKER (STACK_FRAME_MARKER * sizeof(long))
#endif

/* Before 6.6, powerpc's pud_pfn() does not compile. */
#ifdef CONFIG_PPC64
#define compat_pud_pfn(pud) pte_pfn(pud_pte(pud))
#else
#define compat_pud_pfn(pud) pud_pfn(pud)
#endif

/* riscv does not export its own. A level that the machine lacks is folded into the one above. */
#ifdef CONFIG_RISCV
#define compat_p4d_offset(pgdp, pgd, address) \
	(mm_p4d_folded(NULL) ? (p4d_t *)(pgdp) : pgd_pgtable(pgd) + p4d_index(address))
#define compat_pud_offset(p4dp, p4d, address) \
	(mm_pud_folded(NULL) ? (pud_t *)(p4dp) : p4d_pgtable(p4d) + pud_index(address))
#else
#define compat_p4d_offset p4d_offset_lockless
#define compat_pud_offset pud_offset_lockless
#endif

/* Whether a file's page that was copied on write is told from an anonymous one by its index. */
#define COMPAT_COPIES_KEEP_FILE_INDEX (!__is_defined(HAVE_ANON_PAGE_INDEX))

/* Grows with each writer of mmap_lock, which also leaves it in each VMA that it changes. */
static inline u32 compat_mm_changes(const struct mm_struct *mm)
{
#if defined(HAVE_MM_LOCK_SEQCOUNT)
	return smp_load_acquire(&mm->mm_lock_seq.sequence);
#elif defined(HAVE_MM_LOCK_COUNT)
	return smp_load_acquire(&mm->mm_lock_seq);
#else
	return 0;
#endif
}

/* False unless the mappings are sure to be as they were when there had been @changes. */
static inline bool compat_mm_is_unchanged(struct mm_struct *mm, u32 changes)
{
	smp_rmb();
	if (__is_defined(HAVE_MM_LOCK_SEQCOUNT) ?
		    changes & 1 :
		    !__is_defined(HAVE_MM_LOCK_COUNT) || rwsem_is_locked(&mm->mmap_lock))
		return false;
	smp_rmb();
	return compat_mm_changes(mm) == changes;
}

/*
 * Whether an interrupt may search for a VMA without mmap_lock. No probe can tell: some older trees
 * mark a node dead before they replace it, so that a search which interrupts them never ends.
 */
#if (defined(HAVE_VMA_DETACHED) || defined(HAVE_VMA_REFCNT)) && \
	LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define COMPAT_VMAS_NEED_NO_LOCK true
#define COMPAT_FREED_AT_ONCE FMODE_BACKING /* an overlay's open file; RCU keeps others */
#define compat_vma_changed_at(vma) smp_load_acquire(&(vma)->vm_lock_seq)
#else
#define COMPAT_VMAS_NEED_NO_LOCK false
#define COMPAT_FREED_AT_ONCE 0
#define compat_vma_changed_at(vma) 0U
#endif

static inline bool compat_vma_is_attached(const struct vm_area_struct *vma)
{
#if defined(HAVE_VMA_DETACHED)
	return !READ_ONCE(vma->detached);
#elif defined(HAVE_VMA_REFCNT)
	return refcount_read(&vma->vm_refcnt);
#else
	return true;
#endif
}

#endif
