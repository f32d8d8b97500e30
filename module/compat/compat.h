/* SPDX-License-Identifier: GPL-2.0 */
/*
 * With the files that it includes, every difference between kernels. probe.sh finds the HAVE_
 * macros.
 */
#ifndef STACKWELL_COMPAT_H
#define STACKWELL_COMPAT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>
#include <uapi/linux/futex.h>

#include "compat/features.h"
#include "compat/folios.h"
#include "compat/tasks.h"
#include "compat/vmas.h"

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

/* Exported from 5.18, and by older kernels that had fixes after that. */
#ifdef HAVE_FPUT_SYNC
#define compat_fput_now __fput_sync
#else
#define compat_fput_now fput
#endif

static inline bool compat_file_get_unless_freed(struct file *file)
{
#ifdef HAVE_FILE_REF
	return file_ref_get(&file->f_ref);
#else
	return atomic_long_inc_not_zero(&file->f_count);
#endif
}

/* Before 5.11, a page that is charged to a cgroup cannot be mapped. */
#define COMPAT_MAPPED_PAGES_ARE_CHARGED (!__is_defined(HAVE_PAGE_KMEMCG))

static inline int compat_path_permission(const struct path *path, int mask)
{
#ifdef HAVE_PATH_PERMISSION
	return path_permission(path, mask);
#else
	return inode_permission(d_inode(path->dentry), mask);
#endif
}

/* For cond_synchronize_rcu(), which with the older one may have to start the grace period. */
static inline unsigned long compat_begin_grace_period(void)
{
#ifdef HAVE_START_POLL_RCU
	return start_poll_synchronize_rcu();
#else
	return get_state_synchronize_rcu();
#endif
}

static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, clock, mode);
#else
	hrtimer_init(timer, clock, mode);
	timer->function = function;
#endif
}

/* Before 6.1, a sample without a tracepoint's data has a null pointer instead. */
#ifdef HAVE_SAMPLE_FLAGS
#define compat_has_raw_data(data) ((data)->sample_flags & PERF_SAMPLE_RAW)
#else
#define compat_has_raw_data(data) ((data)->raw)
#endif

#ifndef FUTEX_LOCK_PI2
#define FUTEX_LOCK_PI2 13
#endif

/* Where powerpc marks an interrupt's frame, in bytes from its start. */
#ifdef STACK_INT_FRAME_MARKER
#define COMPAT_INTERRUPT_MARKER STACK_INT_FRAME_MARKER
#else
#define COMPAT_INTERRUPT_MARKER (STACK_FRAME_MARKER * sizeof(long))
#endif

/* Before 6.6, powerpc's pud_pfn() does not compile. mips has none, nor any page that large. */
#ifdef CONFIG_PPC64
#define compat_pud_pfn(pud) pte_pfn(pud_pte(pud))
#elif defined(CONFIG_MIPS)
#define compat_pud_pfn(pud) pte_pfn(__pte(pud_val(pud)))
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
