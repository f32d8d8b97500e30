/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is mapped at an address of the current process, at this moment. The proof is the VMA or,
 * while that is being changed, the resident page. Nothing is ever waited for. Needs interrupts
 * off, and may run in NMI.
 */
#ifndef STACKWELL_LOOKUP_H
#define STACKWELL_LOOKUP_H

#include "maps/files.h"
#include "walk/pages.h"

#define NO_CELLS U32_MAX

struct mapping {
	struct stackwell_mapping range;
	struct mapped_file *file; /* or NULL */
	/* Where it has frames, the root-most one's place among a walk's cells; else NO_CELLS. */
	u32 cells_until_left; /* in the walk */
	u32 cells_nearer_root; /* in the memo */
};

enum proof {
	PROOF_OF_CODE,
	PROOF_OF_NO_CODE,
	PROOF_LACKING,
	PROOF_LACKS_FILE_ID,
};

enum lookup_purpose {
	LOOKUP_FRAME,
	LOOKUP_FOR_READER, /* which is going to need the file */
	LOOKUP_SEARCH, /* the same, but only what could be a jitdump file or a runtime is code */
};

/* What one sample's lookups share. */
struct lookup {
	struct files *files;
	struct user_pages *pages;
	enum stackwell_isa isa;
	enum lookup_purpose purpose;
	u64 now;
	const struct mapping *former; /* what the thread's last walk had */
	u32 nr_former;
	struct mm_struct *listed; /* whose VMAs are being described, under its lock; or NULL */
	bool is_readable; /* the latest mapping of uprobes that was found */
	bool wake_reader; /* set where it has something to fetch soon */

	/*
	 * Unlocking can wake a task, which must not be done in NMI or under a scheduler lock. There
	 * this is set, and the lock is kept until it runs sw_lookup_unlock().
	 */
	struct irq_work *unlock_later;
	struct mm_struct *locked; /* with a grab */
	struct mm_struct *orphan; /* whose last grab was that */
	struct work_struct drop_orphan;
};

void sw_lookup_init(struct lookup *lookup, struct user_pages *pages);
void sw_lookup_deinit(struct lookup *lookup);
void sw_lookup_unlock(struct lookup *lookup);

/* Ends one lookup, or a short series of them. */
static inline void sw_lookup_end(struct lookup *lookup)
{
	if (lookup->locked && !lookup->unlock_later)
		sw_lookup_unlock(lookup);
}

/*
 * Whatever the result, @mapping's range holds @address, and the result goes for all of it. It may
 * keep mmap_lock until sw_lookup_end().
 */
enum proof sw_lookup(struct lookup *lookup, u64 address, struct mapping *mapping);
/*
 * Whether sw_lookup() would find the file's mapping @then again, and have nothing to note. It
 * costs half as much. @then was found since the last sweep.
 */
bool sw_lookup_confirm(struct lookup *lookup, const struct mapping *then);
/* As sw_lookup(), for a VMA of any process, @tgid, under its lock and RCU. Uses no pages. */
enum proof sw_lookup_describe(struct lookup *lookup, struct vm_area_struct *vma, pid_t tgid,
			      struct mapping *mapping);

static inline bool sw_mapping_holds(const struct mapping *mapping, u64 address)
{
	return address >= mapping->range.start && address < mapping->range.end;
}

#endif
