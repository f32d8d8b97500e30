// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>

#include "alloc.h"
#include "maps/snapshot.h"

static struct mm_print take_print(const struct mm_struct *mm)
{
	return (struct mm_print){
		.changes = compat_mm_changes(mm),
		.map_count = READ_ONCE(mm->map_count),
		.exec_vm = READ_ONCE(mm->exec_vm),
		.data_vm = READ_ONCE(mm->data_vm),
		.total_vm = READ_ONCE(mm->total_vm),
	};
}

bool sw_snapshot_matches_print(const struct snapshot *snapshot, const struct mm_struct *mm)
{
	struct mm_print now = take_print(mm);

	return !memcmp(&now, &snapshot->print, sizeof(now));
}

static bool is_named(struct vm_area_struct *vma, const char *wanted)
{
	const char *name = vma->vm_ops && vma->vm_ops->name ? vma->vm_ops->name(vma) : NULL;

	return name && !strcmp(name, wanted);
}

/* Runtimes keep generated code in shared memory and in huge pages, which are files only in form. */
static bool holds_program_file(struct vm_area_struct *vma)
{
	u64 end_offset = ((u64)vma->vm_pgoff << PAGE_SHIFT) + (vma->vm_end - vma->vm_start);
	struct inode *inode = vma->vm_file ? file_inode(vma->vm_file) : NULL;

	return inode && S_ISREG(inode->i_mode) && !(vma->vm_flags & VM_MAYSHARE) &&
	       !(vma->vm_flags & VM_HUGETLB && !inode->i_nlink) &&
	       !((vma->vm_pgoff | end_offset) >> STACKWELL_FRAME_OFFSET_BITS);
}

static int describe(struct code_mapping *mapping, struct vm_area_struct *vma,
		    enum stackwell_isa isa, struct files *files)
{
	struct stackwell_mapping *range = &mapping->range;
	int error = 0;

	range->start = vma->vm_start;
	range->end = vma->vm_end;
	mapping->anonymous_pages = vma->anon_vma || vma_is_anonymous(vma);
	mapping->any_page = vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP | VM_HUGETLB) ||
			    vma_is_dax(vma) || (!vma->vm_file && !vma_is_anonymous(vma));
	if (vma->vm_file)
		mapping->page_cache = vma->vm_file->f_mapping;

	if (holds_program_file(vma)) {
		range->offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
		error = sw_files_use(files, &mapping->use, vma->vm_file);
	} else if (is_named(vma, "[vdso]")) {
		error = sw_files_use_vdso(files, &mapping->use, isa, vma->vm_end - vma->vm_start);
	}
	if (mapping->use.file) {
		range->type = STACKWELL_MAPPING_FILE;
		range->file = mapping->use.file->id;
	} else if (is_named(vma, "[uprobes]")) {
		range->type = STACKWELL_MAPPING_RETURN_PROBE;
	} else {
		range->type = STACKWELL_MAPPING_ANONYMOUS;
	}
	return error;
}

static u32 count_executable(struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	u32 count = 0;

	for_each_vma(iterator, vma)
		count += !!(vma->vm_flags & VM_EXEC);
	return count;
}

int sw_snapshot_init(struct snapshot *snapshot, struct mm_struct *mm, enum stackwell_isa isa,
		     struct files *files)
{
	u64 start = ktime_get_mono_fast_ns();
	u32 room = count_executable(mm);
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;

	snapshot->print = take_print(mm);
	snapshot->taken_at = start;
	snapshot->stack_start = mm->start_stack;
	snapshot->count = 0;
	snapshot->mappings = kvcalloc(room, sizeof(*snapshot->mappings), GFP_SAMPLER);
	if (!snapshot->mappings)
		return -ENOMEM;
	for_each_vma(iterator, vma) {
		int error;

		if (!(vma->vm_flags & VM_EXEC) || snapshot->count == room)
			continue;
		error = describe(&snapshot->mappings[snapshot->count++], vma, isa, files);
		if (error) {
			sw_snapshot_deinit(snapshot, files);
			return error;
		}
	}
	return 0;
}

void sw_snapshot_deinit(struct snapshot *snapshot, struct files *files)
{
	for (u32 i = 0; i < snapshot->count; i++)
		sw_files_end_use(files, &snapshot->mappings[i].use);
	kvfree(snapshot->mappings);
}

bool sw_snapshots_are_equal(const struct snapshot *a, const struct snapshot *b)
{
	if (a->count != b->count || a->stack_start != b->stack_start)
		return false;
	for (u32 i = 0; i < a->count; i++) {
		const struct code_mapping *x = &a->mappings[i], *y = &b->mappings[i];

		if (memcmp(&x->range, &y->range, sizeof(x->range)) || x->any_page != y->any_page ||
		    x->anonymous_pages != y->anonymous_pages || x->page_cache != y->page_cache ||
		    x->use.path.mnt != y->use.path.mnt)
			return false;
	}
	return true;
}

const struct code_mapping *sw_snapshot_find(const struct snapshot *snapshot, u64 address)
{
	u32 low = 0, high = snapshot->count;

	while (low < high) {
		u32 middle = (low + high) / 2;
		const struct code_mapping *mapping = &snapshot->mappings[middle];

		if (address < mapping->range.start)
			high = middle;
		else if (address >= mapping->range.end)
			low = middle + 1;
		else
			return mapping;
	}
	return NULL;
}

bool sw_code_mapping_explains(const struct code_mapping *mapping, u64 address, struct page *page)
{
	u64 offset = address - mapping->range.start + mapping->range.offset;
	struct folio *folio = page_folio(page);

	if (folio_test_anon(folio))
		return mapping->anonymous_pages;
	if (!mapping->page_cache || READ_ONCE(folio->mapping) != mapping->page_cache)
		return false;
	return !mapping->use.inode ||
	       (folio->index + folio_page_idx(folio, page) == offset >> PAGE_SHIFT &&
		sw_file_use_is_unchanged(&mapping->use));
}
