/* SPDX-License-Identifier: GPL-2.0 */
/* VMAs and their pages. They are in a maple tree from Linux 6.1, and in a red-black one before. */
#ifndef STACKWELL_COMPAT_VMAS_H
#define STACKWELL_COMPAT_VMAS_H

#include <linux/hugetlb_inline.h>
#include <linux/mm.h>
#include <linux/version.h>

#include "compat/features.h"

/* Whether an exit takes mmap_lock to free the VMAs, which no probe can tell. */
#define COMPAT_EXIT_LOCKS_VMAS (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 1, 0))

/*
 * Where no VMA has @address, it may widen *@start and *@end to the gap. It goes down from the root,
 * once: the kernel's iterators wait for an interrupted writer, and find_vma() had a cache in the
 * task, which may be half updated.
 */
static inline struct vm_area_struct *compat_find_vma_or_gap(struct mm_struct *mm, u64 address,
							    u64 *start, u64 *end)
{
#ifdef HAVE_MAPLE_TREE
	MA_STATE(state, &mm->mm_mt, address, address);
	struct vm_area_struct *vma = mas_walk(&state);

	if (!vma && state.index <= address && address <= state.last) {
		*start = state.index;
		*end = min_t(u64, state.last, TASK_SIZE_MAX - 1) + 1;
	}
	return vma;
#else
	u64 after = 0, before = TASK_SIZE_MAX;

	for (struct rb_node *node = mm->mm_rb.rb_node; node;) {
		struct vm_area_struct *vma = rb_entry(node, struct vm_area_struct, vm_rb);

		if (address < vma->vm_start) {
			before = vma->vm_start;
			node = node->rb_left;
		} else if (address >= vma->vm_end) {
			after = vma->vm_end;
			node = node->rb_right;
		} else {
			return vma;
		}
	}
	*start = after;
	*end = before;
	return NULL;
#endif
}

/* Under mmap_lock. */
static inline struct vm_area_struct *compat_vma_at(struct mm_struct *mm, u64 address)
{
	u64 start, end;

	return compat_find_vma_or_gap(mm, address, &start, &end);
}

/* For the VMAs that end after @from, in order, within one hold of mmap_lock. */
#ifdef HAVE_MAPLE_TREE
#define COMPAT_VMA_CURSOR(name, mm, from) VMA_ITERATOR(name, mm, from)
#define compat_next_vma vma_next
#else
struct vma_cursor {
	struct mm_struct *mm;
	unsigned long from;
	struct vm_area_struct *last;
};

#define COMPAT_VMA_CURSOR(name, mm, from) struct vma_cursor name = { mm, from }

static inline struct vm_area_struct *compat_next_vma(struct vma_cursor *cursor)
{
	cursor->last = cursor->last ? cursor->last->vm_next : find_vma(cursor->mm, cursor->from);
	return cursor->last;
}
#endif

/*
 * Under mmap_lock. Returns 0 with a reference in *@page, or -EAGAIN; or -EOPNOTSUPP where the
 * kernel might bring the page in, as it did with hugetlb long after it had the flag. Without
 * FOLL_FORCE, some pass over a page that NUMA balancing has protected.
 */
static inline int compat_get_resident_page(struct vm_area_struct *vma, unsigned long address,
					   struct page **page)
{
#ifdef HAVE_FOLL_NOFAULT
	const unsigned int flags = FOLL_NOFAULT | FOLL_FORCE;
	long count;

	if (is_vm_hugetlb_page(vma))
		return -EOPNOTSUPP;
#ifdef HAVE_GUP_VMAS
	count = get_user_pages_remote(vma->vm_mm, address, 1, flags, page, NULL, NULL);
#else
	count = get_user_pages_remote(vma->vm_mm, address, 1, flags, page, NULL);
#endif
	return count == 1 ? 0 : -EAGAIN;
#else
	return -EOPNOTSUPP;
#endif
}

/* Whether a fork is copying the page tables. The first 5.10 releases cannot tell. */
static inline bool compat_mm_is_being_copied(struct mm_struct *mm)
{
#ifdef HAVE_WRITE_PROTECT_SEQ
	return raw_read_seqcount(&mm->write_protect_seq) & 1;
#else
	return false;
#endif
}

#endif
