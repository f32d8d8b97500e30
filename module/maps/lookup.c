// SPDX-License-Identifier: GPL-2.0
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "maps/holds.h"
#include "maps/lookup.h"
#include "tasks.h"

#define LEAST_RUNTIME_BYTES SZ_2M
/* A segment can share a page of its file with the one before it, and one with the next. */
#define SHARED_PAGES 2

/* A copy of what matters of a VMA, of a page, or of the gap between two VMAs. */
struct area {
	u64 start;
	u64 end;
	u64 page_offset;
	unsigned long flags;
	bool is_special; /* it has operations, but no file */
	bool is_page;
	bool has_key;
	struct file_key key;
	u64 witness; /* where it is read only to tell whose code was moved: its address; else 0 */
	struct file *open; /* or NULL */
	/* Where it was read without the lock, and that VMA's stamp; else NULL. */
	const struct vm_area_struct *unlocked_vma;
	u32 changed_at;
};

static void read_vma(struct area *area, const struct vm_area_struct *vma)
{
	struct file *file = READ_ONCE(vma->vm_file);

	area->start = READ_ONCE(vma->vm_start);
	area->end = READ_ONCE(vma->vm_end);
	area->page_offset = READ_ONCE(vma->vm_pgoff);
	area->flags = READ_ONCE(vma->vm_flags);
	area->is_special = !file && READ_ONCE(vma->vm_ops);
	area->open = area->flags & VM_EXEC || area->witness ? file : NULL;
}

/* Runtimes keep generated code in shared memory and in huge pages, which are files only in form. */
static __always_inline void read_inode(struct area *area, const struct inode *inode)
{
	u64 end_offset = (area->page_offset << PAGE_SHIFT) + (area->end - area->start);

	area->key = sw_file_key(inode);
	area->has_key = S_ISREG(inode->i_mode) && !(area->flags & VM_MAYSHARE) &&
			!(area->flags & VM_HUGETLB && !inode->i_nlink) &&
			!((area->page_offset | end_offset) >> STACKWELL_FRAME_OFFSET_BITS);
}

static __always_inline void read_locked_vma(struct area *area, const struct vm_area_struct *vma)
{
	area->is_page = area->has_key = false;
	area->unlocked_vma = NULL;
	read_vma(area, vma);
	if (area->open)
		read_inode(area, file_inode(area->open));
}

static struct vm_area_struct *find_vma_or_gap(struct mm_struct *mm, u64 address, struct area *gap)
{
	return compat_find_vma_or_gap(mm, address, &gap->start, &gap->end);
}

static bool is_unchanged(const struct area *area)
{
	const struct vm_area_struct *vma = area->unlocked_vma;

	smp_rmb();
	return compat_vma_is_attached(vma) && READ_ONCE(vma->vm_mm) == current->mm &&
	       compat_vma_changed_at(vma) == area->changed_at;
}

/*
 * A writer stamps a VMA before it changes or frees it, and RCU keeps the VMA's memory, so a copy
 * is good if the stamp is an old one and stays. RCU does not keep an overlay's open file, but it
 * does keep the inode of one that was still mapped when its pointer had been read.
 */
static bool read_without_lock(u64 address, struct area *area)
{
	struct mm_struct *mm = current->mm;
	u32 changes = compat_mm_changes(mm);
	struct area copy = { .witness = area->witness,
			     .unlocked_vma = find_vma_or_gap(mm, address, area) };
	struct inode *inode;

	if (!copy.unlocked_vma)
		return compat_mm_is_unchanged(mm, changes);
	copy.changed_at = compat_vma_changed_at(copy.unlocked_vma);
	if (copy.changed_at == compat_mm_changes(mm) || !is_unchanged(&copy))
		return false;
	smp_rmb();
	read_vma(&copy, copy.unlocked_vma);
	if (copy.open) {
		if (get_kernel_nofault(inode, &copy.open->f_inode) || !is_unchanged(&copy))
			return false;
		read_inode(&copy, inode);
	}
	if (!is_unchanged(&copy) || address < copy.start || address >= copy.end)
		return false;
	*area = copy;
	return true;
}

/* Then only this thread can unmap anything, and it has been interrupted. */
static bool is_alone(struct mm_struct *mm)
{
	return atomic_read_acquire(&mm->mm_users) == 1;
}

/* Whether no VMA will change until sw_lookup_unlock(). */
static bool lock(struct lookup *lookup)
{
	struct mm_struct *mm = current->mm;

	/* A lone thread that forks is the writer, and is only copying its page tables. */
	if (lookup->locked == mm || (is_alone(mm) && compat_mm_is_being_copied(mm)))
		return true;
	/* Unlocking a real-time kernel's semaphore can turn interrupts on. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) ||
	    (lookup->unlock_later && (lookup->locked || READ_ONCE(lookup->orphan))))
		return false;
	/* A writer would have to wait for the next tick. */
	if (ARCH_LACKS_WORK_INTERRUPT && lookup->unlock_later)
		return false;
	if (lookup->locked)
		sw_lookup_unlock(lookup);
	if (!down_read_trylock(&mm->mmap_lock))
		return false;
	rwsem_release(&mm->mmap_lock.dep_map, _THIS_IP_);
	mmgrab(mm);
	lookup->locked = mm;
	if (lookup->unlock_later)
		irq_work_queue(lookup->unlock_later);
	return true;
}

void sw_lookup_unlock(struct lookup *lookup)
{
	struct mm_struct *mm = lookup->locked;

	if (likely(!mm))
		return;
	lookup->locked = NULL;
	up_read_non_owner(&mm->mmap_lock);
	if (atomic_add_unless(&mm->mm_count, -1, 1))
		return;
	WRITE_ONCE(lookup->orphan, mm);
	schedule_work(&lookup->drop_orphan);
}

static void drop_orphan(struct work_struct *work)
{
	mmdrop(xchg(&container_of(work, struct lookup, drop_orphan)->orphan, NULL));
}

void sw_lookup_init(struct lookup *lookup, struct user_pages *pages)
{
	lookup->pages = pages;
	INIT_WORK(&lookup->drop_orphan, drop_orphan);
}

void sw_lookup_deinit(struct lookup *lookup)
{
	flush_work(&lookup->drop_orphan);
}

static bool read_with_lock(struct lookup *lookup, u64 address, struct area *area)
{
	struct vm_area_struct *vma;

	if (!lock(lookup))
		return false;
	vma = find_vma_or_gap(current->mm, address, area);
	if (vma)
		read_locked_vma(area, vma);
	return true;
}

static bool was_mapped_as(const struct lookup *lookup, u64 address,
			  enum stackwell_mapping_type type)
{
	for (u32 i = 0; i < lookup->nr_former; i++) {
		if (sw_mapping_holds(&lookup->former[i], address))
			return lookup->former[i].range.type == type;
	}
	return false;
}

/* A page that is in a file's cache keeps its inode, until RCU has passed. */
static bool read_cached_page(struct lookup *lookup, struct folio *folio, struct area *area)
{
	struct address_space *cache = compat_folio_cache(folio);
	struct inode *inode = container_of(cache, struct inode, i_data);
	bool is_nameless;

	if (!cache || READ_ONCE(cache->host) != inode)
		return false;
	read_inode(area, inode);
	is_nameless = !inode->i_nlink && folio_test_swapbacked(folio);
	smp_rmb();
	if (compat_folio_cache(folio) != cache || !area->has_key)
		return false;
	if (sw_files_find(lookup->files, &area->key))
		return true;
	/* The page does not tell whether it is shared, which would make it generated code. */
	area->has_key = !is_nameless;
	return is_nameless == was_mapped_as(lookup, area->start, STACKWELL_MAPPING_ANONYMOUS);
}

static bool read_vdso_page(struct lookup *lookup, struct area *area)
{
	u64 size = READ_ONCE(lookup->files->vdso_size[lookup->isa != ARCH_ISA.id]);
	u64 start = ARCH_VDSO(current->mm);

	if (area->start - start >= size)
		return false;
	*area = (struct area){ start, start + size, .flags = VM_EXEC, .is_special = true };
	return true;
}

static bool read_page(struct lookup *lookup, u64 address, struct area *area)
{
	struct area own = { address & PAGE_MASK, (address & PAGE_MASK) + PAGE_SIZE,
			    .flags = VM_EXEC, .is_page = true };
	bool is_executable, is_proof;
	struct page *page = sw_pages_get_one(lookup->pages, address, &is_executable);
	struct folio *folio;

	if (!page)
		return false;
	folio = page_folio(page);
	own.page_offset = compat_folio_index(folio) + page_to_pfn(page) - page_to_pfn(&folio->page);
	/* An anonymous page could also be a file's that was written to, or moved. */
	if (folio_test_anon(folio))
		is_proof = (is_executable && COMPAT_COPIES_KEEP_FILE_INDEX &&
			    own.page_offset == PFN_DOWN(address) &&
			    !was_mapped_as(lookup, address, STACKWELL_MAPPING_FILE)) ||
			   was_mapped_as(lookup, address, STACKWELL_MAPPING_ANONYMOUS);
	else if (!is_executable || folio_test_hugetlb(folio))
		is_proof = false;
	else if (folio_test_reserved(folio))
		is_proof = read_vdso_page(lookup, &own);
	else
		is_proof = read_cached_page(lookup, folio, &own);
	sw_pages_put_one(lookup->pages, page);
	if (is_proof)
		*area = own;
	return is_proof;
}

static bool read_area(struct lookup *lookup, u64 address, struct area *area)
{
	/* A lock that has to be kept costs an interrupt. */
	bool page_first = !COMPAT_VMAS_NEED_NO_LOCK && lookup->unlock_later && !lookup->locked;

	return (COMPAT_VMAS_NEED_NO_LOCK && read_without_lock(address, area)) ||
	       (page_first && read_page(lookup, address, area)) ||
	       read_with_lock(lookup, address, area) ||
	       (!page_first && read_page(lookup, address, area));
}

/* Returns whether what is at @address could be told. It has a key if that is a file. */
static bool read_witness(struct lookup *lookup, u64 address, struct area *area)
{
	struct vm_area_struct *vma;

	*area = (struct area){ .witness = address };
	if (address >= TASK_SIZE_MAX)
		return true;
	if (!lookup->listed)
		return (COMPAT_VMAS_NEED_NO_LOCK && read_without_lock(address, area)) ||
		       read_with_lock(lookup, address, area);
	vma = compat_vma_at(lookup->listed, address);
	if (vma)
		read_locked_vma(area, vma);
	return true;
}

/* Makes @area the code of @witness's file, from @page_offset on. */
static void attribute(struct area *area, const struct area *witness, u64 page_offset, bool is_moved)
{
	u64 start = area->start, end = area->end;

	if ((page_offset + PFN_DOWN(end - start)) >> (STACKWELL_FRAME_OFFSET_BITS - PAGE_SHIFT))
		return;
	*area = *witness;
	area->start = start;
	area->end = end;
	area->page_offset = page_offset;
	area->flags = VM_EXEC;
	area->key.is_moved = is_moved;
}

/*
 * Between two parts of one file, with just the size of what the file has between those. Returns
 * false if a neighbour could not be read.
 */
static bool attribute_by_neighbours(struct lookup *lookup, struct area *area)
{
	struct area before, after;
	u64 first_page;

	if (area->is_page || !read_witness(lookup, area->start - 1, &before))
		return false;
	if (!before.has_key)
		return true;
	if (!read_witness(lookup, area->end, &after))
		return false;
	if (!after.has_key || !sw_file_keys_are_equal(&before.key, &after.key))
		return true;
	first_page = before.page_offset + PFN_DOWN(before.end - before.start);
	if (first_page + PFN_DOWN(area->end - area->start) - after.page_offset > SHARED_PAGES)
		return true;
	/* Within a segment the offsets go on. Where one begins, only its file knows the offset. */
	if (before.flags & VM_EXEC)
		attribute(area, &before, first_page, false);
	else
		attribute(area, &before, 0, true);
	return true;
}

/*
 * To get huge pages, programs copy their code to anonymous memory at the same address. If @area is
 * such a copy, gives it the key of that file. Returns false if it is, and the file cannot be told.
 */
static noinline bool attribute_moved_code(struct lookup *lookup, const struct mm_struct *mm,
					  u64 address, struct area *area)
{
	u64 start = READ_ONCE(mm->start_code) & PAGE_MASK,
	    end = PAGE_ALIGN(READ_ONCE(mm->end_code));
	struct area data;

	/* A JIT's code must not depend on its neighbours, so only what was a file's does. */
	if (!attribute_by_neighbours(lookup, area) &&
	    was_mapped_as(lookup, address, STACKWELL_MAPPING_FILE))
		return false;
	if (area->has_key || area->end <= start || area->start >= end || start >= end)
		return true;
	if (!read_witness(lookup, READ_ONCE(mm->start_data), &data))
		return false;
	if (!data.has_key)
		return true;
	/* A huge page can reach past the code on either side. */
	if (address < start) {
		*area = (struct area){ area->start, start };
	} else if (address >= end) {
		*area = (struct area){ end, area->end };
	} else {
		area->start = max(area->start, start);
		area->end = min(area->end, end);
		attribute(area, &data, PFN_DOWN(area->start - start), true);
	}
	return true;
}

static __always_inline bool find_moved_code(struct lookup *lookup, const struct mm_struct *mm,
					    u64 address, struct area *area)
{
	return likely(area->has_key) || !(area->flags & VM_EXEC) || area->is_special ||
	       !lookup->files->follows_moved_code || lookup->purpose == LOOKUP_SEARCH ||
	       attribute_moved_code(lookup, mm, address, area);
}

static struct mapped_file *identify(struct lookup *lookup, const struct area *area, pid_t tgid)
{
	struct mapped_file *file = sw_files_find(lookup->files, &area->key);
	u32 sweeps = READ_ONCE(lookup->files->sweeps);

	if (!file) {
		file = sw_files_add(lookup->files, &area->key);
		lookup->wake_reader = true;
	}
	/* All CPUs read these lines, so they are seldom written. */
	if (file && (READ_ONCE(file->used_in) != sweeps || lookup->purpose != LOOKUP_FRAME ||
		     !READ_ONCE(file->was_offered))) {
		WRITE_ONCE(file->used_in, sweeps);
		WRITE_ONCE(file->seen_in, tgid);
		WRITE_ONCE(file->seen_at, area->witness ?: area->start);
	}
	return file;
}

/* A runtime announces its jitdump file by mapping the first page. */
static bool is_sought(const struct area *area)
{
	u64 size = area->end - area->start;

	return area->has_key &&
	       (size >= LEAST_RUNTIME_BYTES || (!area->page_offset && size == PAGE_SIZE));
}

static enum proof explain(struct lookup *lookup, struct area *area, const struct mm_struct *mm,
			  pid_t tgid, struct mapping *mapping)
{
	struct stackwell_mapping *range = &mapping->range;
	u64 size = area->end - area->start;

	*mapping =
		(struct mapping){ { area->start, area->end, .type = STACKWELL_MAPPING_ANONYMOUS },
				  NULL,
				  NO_CELLS,
				  NO_CELLS };
	if (!(area->flags & VM_EXEC) || (lookup->purpose == LOOKUP_SEARCH && !is_sought(area)))
		return PROOF_OF_NO_CODE;
	/* A special mapping's name is not ours to read: it can be freed before the VMA. */
	if (area->is_special && area->start == ARCH_VDSO(mm)) {
		WRITE_ONCE(lookup->files->vdso_size[lookup->isa != ARCH_ISA.id], size);
		area->key = (struct file_key){ .inode = lookup->isa, .size = size };
		area->page_offset = 0;
	} else if (!area->has_key) {
		if (area->is_special && area->flags & VM_IO && area->flags & VM_DONTCOPY) {
			range->type = STACKWELL_MAPPING_RETURN_PROBE;
			lookup->is_readable = area->flags & VM_READ;
		}
		return PROOF_OF_CODE;
	}
	mapping->file = identify(lookup, area, tgid);
	if (!mapping->file)
		return PROOF_LACKS_FILE_ID;
	range->type = STACKWELL_MAPPING_FILE;
	range->file = mapping->file->id;
	range->offset = area->page_offset << PAGE_SHIFT;
	return PROOF_OF_CODE;
}

static bool needs_pin(const struct lookup *lookup, struct mapped_file *file)
{
	return file && file->key.file_system &&
	       (lookup->purpose != LOOKUP_FRAME || !READ_ONCE(file->was_offered)) &&
	       !sw_holds_renew(file, lookup->now);
}

/* Whether the memory of the area's open file lasts as long as this lookup. */
static bool can_pin(const struct area *area)
{
	fmode_t mode;

	if (!area->open || !area->unlocked_vma)
		return area->open;
	return (is_alone(current->mm) ||
		(!copy_from_kernel_nofault(&mode, &area->open->f_mode, sizeof(mode)) &&
		 !(mode & COMPAT_FREED_AT_ONCE))) &&
	       is_unchanged(area);
}

static void pin(struct lookup *lookup, struct mapped_file *file, u64 address, struct area *area)
{
	if (!can_pin(area)) {
		area->open = NULL;
		read_with_lock(lookup, area->witness ?: address, area);
	}
	lookup->wake_reader |= sw_holds_pin(lookup->files, file, area->open);
	if (area->open && lookup->purpose == LOOKUP_FRAME)
		WRITE_ONCE(file->was_offered, true);
}

enum proof sw_lookup(struct lookup *lookup, u64 address, struct mapping *mapping)
{
	struct area area = { address & PAGE_MASK, (address & PAGE_MASK) + PAGE_SIZE };
	enum proof proof;
	bool is_proved;

	lockdep_assert_irqs_disabled();
	rcu_read_lock();
	is_proved =
		address >= TASK_SIZE_MAX || (read_area(lookup, address, &area) &&
					     find_moved_code(lookup, current->mm, address, &area));
	proof = explain(lookup, &area, current->mm, current->tgid, mapping);
	if (unlikely(needs_pin(lookup, mapping->file)))
		pin(lookup, mapping->file, address, &area);
	rcu_read_unlock();
	return is_proved ? proof : PROOF_LACKING;
}

bool sw_lookup_confirm(struct lookup *lookup, const struct mapping *then)
{
	const struct mapped_file *file = then->file;
	const struct vm_area_struct *vma;
	struct file_key key;

	if (!file || !READ_ONCE(file->was_offered) || READ_ONCE(file->is_retired) || !lock(lookup))
		return false;
	rcu_read_lock();
	vma = compat_vma_at(current->mm, then->range.start);
	rcu_read_unlock();
	if (!vma || vma->vm_start != then->range.start || vma->vm_end != then->range.end ||
	    vma->vm_pgoff != then->range.offset >> PAGE_SHIFT || !vma->vm_file ||
	    (vma->vm_flags & (VM_EXEC | VM_MAYSHARE | VM_HUGETLB)) != VM_EXEC)
		return false;
	key = sw_file_key(file_inode(vma->vm_file));
	return sw_file_keys_are_equal(&key, &file->key);
}

enum proof sw_lookup_describe(struct lookup *lookup, struct vm_area_struct *vma, pid_t tgid,
			      struct mapping *mapping)
{
	struct area area = {};
	enum proof proof;

	lockdep_assert_held_read(&vma->vm_mm->mmap_lock);
	lookup->listed = vma->vm_mm;
	read_locked_vma(&area, vma);
	find_moved_code(lookup, vma->vm_mm, max(vma->vm_start, READ_ONCE(vma->vm_mm->start_code)),
			&area);
	proof = explain(lookup, &area, vma->vm_mm, tgid, mapping);
	if (needs_pin(lookup, mapping->file))
		sw_holds_pin(lookup->files, mapping->file, area.open);
	return proof;
}
