/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A copy of a process's executable mappings. A sample cannot look at the mappings themselves, for
 * that needs a lock, so it uses a snapshot and checks what it takes from it.
 */
#ifndef STACKWELL_SNAPSHOT_H
#define STACKWELL_SNAPSHOT_H

#include "compat/compat.h"
#include "maps/files.h"

struct code_mapping {
	struct stackwell_mapping range;
	struct file_use use;
	/* What a page that is resident there can be. */
	bool any_page;
	bool anonymous_pages;
	const struct address_space *page_cache; /* only to compare with; or NULL */
};

/* These nearly always change when the mappings do; @changes, where it is counted, always. */
struct mm_print {
	u32 changes;
	int map_count;
	unsigned long exec_vm;
	unsigned long data_vm;
	unsigned long total_vm;
};

struct snapshot {
	struct mm_print print;
	u64 taken_at;
	u64 stack_start;
	u32 count;
	struct code_mapping *mappings; /* in address order */
};

/* Needs mmap_lock. @isa says which vDSO the process has. */
int sw_snapshot_init(struct snapshot *snapshot, struct mm_struct *mm, enum stackwell_isa isa,
		     struct files *files);
void sw_snapshot_deinit(struct snapshot *snapshot, struct files *files);
bool sw_snapshots_are_equal(const struct snapshot *a, const struct snapshot *b);

/* The rest may run in NMI. */
const struct code_mapping *sw_snapshot_find(const struct snapshot *snapshot, u64 address);
bool sw_snapshot_matches_print(const struct snapshot *snapshot, const struct mm_struct *mm);
/* Whether @page, which is resident at @address, is what @mapping would have there. */
bool sw_code_mapping_explains(const struct code_mapping *mapping, u64 address, struct page *page);

/* Whether nothing can have changed, so that nothing needs checking. */
static inline bool sw_snapshot_is_exact(const struct snapshot *snapshot, const struct mm_struct *mm)
{
	return COMPAT_MM_COUNTS_CHANGES &&
	       READ_ONCE(snapshot->print.changes) == compat_mm_changes(mm);
}

#endif
