/* SPDX-License-Identifier: GPL-2.0 */
/*
 * x86-64's page tables where they are as they usually are, at a third of the cost of the kernel's
 * helpers. Anything else is left to those. Needs interrupts off, which keeps the tables.
 */
#ifndef STACKWELL_PLAIN_TABLES_H
#define STACKWELL_PLAIN_TABLES_H

#include <linux/mm.h>

/*
 * A program's objects are mostly in its heap and among its mappings, which this bit tells apart. A
 * JVM's lie in several neighbouring gigabytes on each side.
 */
#define PLAIN_SIDE_SHIFT 45

/* The last tables of middle level that were found. All zeros is none. */
struct plain_tables {
	struct plain_side {
		unsigned long last_address;
		const unsigned long *table;
	} sides[4];
};

struct plain_entry {
	const unsigned long *place;
	unsigned long value;
};

#ifdef CONFIG_X86
static __always_inline bool plain_entry_lacks(unsigned long value, unsigned long unwanted)
{
	const unsigned long wanted = _PAGE_PRESENT | _PAGE_USER;

	return likely((value & (wanted | unwanted)) == wanted);
}

static __always_inline struct plain_entry plain_entry_in(const unsigned long *table,
							 unsigned long address, int shift)
{
	const unsigned long *place = &table[(address >> shift) % PTRS_PER_PTE];

	return (struct plain_entry){ place, READ_ONCE(*place) };
}

/* Moves *@entry on to the next table, whose entries span 2^@shift bytes. */
static __always_inline bool plain_entry_descend(struct plain_entry *entry, unsigned long address,
						int shift)
{
	if (!plain_entry_lacks(entry->value, _PAGE_PSE))
		return false;
	*entry = plain_entry_in(__va(entry->value & PTE_PFN_MASK), address, shift);
	return true;
}

/*
 * May return NULL. Not even a mispredicted call looks at the kernel's half. Xen's paravirtual
 * guests have the host's frame numbers in their entries.
 */
static __always_inline pmd_t *plain_tables_find_pmd(unsigned long address)
{
	unsigned long top = address >> PGDIR_SHIFT;
	struct plain_entry entry;

	if (unlikely(top >= PTRS_PER_PGD / 2) || cpu_feature_enabled(X86_FEATURE_XENPV))
		return NULL;
	OPTIMIZER_HIDE_VAR(top);
	entry = plain_entry_in((unsigned long *)current->mm->pgd, top % (PTRS_PER_PGD / 2), 0);
	if ((pgtable_l5_enabled() && !plain_entry_descend(&entry, address, P4D_SHIFT)) ||
	    !plain_entry_descend(&entry, address, PUD_SHIFT) ||
	    !plain_entry_descend(&entry, address, PMD_SHIFT))
		return NULL;
	return (pmd_t *)entry.place;
}

static inline struct plain_side *plain_tables_side(struct plain_tables *tables,
						   unsigned long address)
{
	return &tables->sides[(address >> (PLAIN_SIDE_SHIFT - 1) & 2) | (address >> PUD_SHIFT & 1)];
}

static inline bool plain_tables_are_near(struct plain_tables *tables, unsigned long address)
{
	return plain_tables_side(tables, address)->last_address == (address | ~PUD_MASK);
}

/* Makes them near @address, or returns false. */
static inline bool plain_tables_approach(struct plain_tables *tables, unsigned long address)
{
	pmd_t *pmdp = plain_tables_find_pmd(address);

	if (pmdp)
		*plain_tables_side(tables, address) =
			(struct plain_side){ address | ~PUD_MASK,
					     (unsigned long *)(pmdp - pmd_index(address)) };
	return pmdp;
}

/* They must be near @address. Returns false unless that is in memory which has a struct page. */
static __always_inline bool plain_tables_translate(struct plain_tables *tables,
						   unsigned long address, struct plain_entry *entry,
						   u64 *physical)
{
	const struct plain_side *side = plain_tables_side(tables, address);

	*entry = plain_entry_in(side->table, address, PMD_SHIFT);
	if (plain_entry_descend(entry, address, PAGE_SHIFT)) {
		*physical = entry->value & PTE_PFN_MASK;
		return plain_entry_lacks(entry->value, _PAGE_SPECIAL);
	}
	*physical = (entry->value & PHYSICAL_PMD_PAGE_MASK) + (address & ~PMD_MASK);
	return plain_entry_lacks(entry->value, 0) && pfn_valid(PHYS_PFN(*physical));
}
#else
static inline pmd_t *plain_tables_find_pmd(unsigned long address)
{
	return NULL;
}

static inline bool plain_tables_are_near(struct plain_tables *tables, unsigned long address)
{
	return false;
}

static inline bool plain_tables_approach(struct plain_tables *tables, unsigned long address)
{
	return false;
}

static inline bool plain_tables_translate(struct plain_tables *tables, unsigned long address,
					  struct plain_entry *entry, u64 *physical)
{
	return false;
}
#endif

#endif
