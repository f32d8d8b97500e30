// SPDX-License-Identifier: GPL-2.0
#include <linux/ktime.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "arch/arch.h"
#include "compat/compat.h"
#include "walk/pages.h"

#define FETCHES_PER_CLOCK_READ 16

static void free_orphans(struct work_struct *work)
{
	struct user_pages *pages = container_of(work, struct user_pages, free_orphans);
	u32 next = pages->orphans_freed;

	/* Pairs with the release in orphan(), and the release here with has_room(). */
	while (next != smp_load_acquire(&pages->orphans_added)) {
		folio_put(pages->orphans[next++ % MAX_ORPHANS]);
		smp_store_release(&pages->orphans_freed, next);
	}
}

static void kick(struct irq_work *work)
{
	schedule_work(&container_of(work, struct user_pages, kick)->free_orphans);
}

void sw_pages_init(struct user_pages *pages)
{
	for (u32 i = 0; i < SCATTERED_PLACES; i++)
		pages->scattered.places[i].block = NO_BLOCK;
	pages->kick = IRQ_WORK_INIT_HARD(kick);
	INIT_WORK(&pages->free_orphans, free_orphans);
}

void sw_pages_deinit(struct user_pages *pages)
{
	irq_work_sync(&pages->kick);
	flush_work(&pages->free_orphans);
}

static noinline void orphan(struct user_pages *pages, struct folio *folio)
{
	pages->orphans[pages->orphans_added % MAX_ORPHANS] = folio;
	smp_store_release(&pages->orphans_added, pages->orphans_added + 1);
	irq_work_queue(&pages->kick);
}

/*
 * Of a page whose entry was read with interrupts off. That stands in for the RCU lock of
 * folio_try_get(), which keeps hugetlb from making the count read-only meanwhile.
 */
static __always_inline bool try_get(struct folio *folio)
{
	return atomic_inc_not_zero(compat_folio_count(folio));
}

static __always_inline void put(struct user_pages *pages, struct folio *folio)
{
	if (unlikely(!atomic_add_unless(compat_folio_count(folio), -1, 1)))
		orphan(pages, folio);
}

void sw_pages_put_one(struct user_pages *pages, struct page *page)
{
	put(pages, page_folio(page));
}

void sw_pages_end(struct user_pages *pages)
{
	for (u32 i = 0, count = pages->count; i < count; i++)
		put(pages, page_folio(pages->held[i]));
	pages->count = 0;
}

/* For every held page to become an orphan, one more for each fetch of a batch, and a table. */
static bool has_room(const struct user_pages *pages)
{
	return pages->orphans_added - smp_load_acquire(&pages->orphans_freed) <
	       MAX_ORPHANS - PAGE_BATCH - SCATTERED_PAGES - SCATTERED_BATCH - 2;
}

typedef typeof(pte_val((pte_t){ 0 })) table_entry;

/* What maps an address. Entries are plain words: arm64's helper waits for a writer to finish. */
struct translation {
	const table_entry *upper; /* that of a huge page, or of the table that has @pte */
	table_entry upper_was;
	const pte_t *pte; /* or NULL in a huge page */
	unsigned long pfn; /* in a huge page */
};

#ifdef ARCH_FIND_PMD
/* Until @to's upper entry is seen again, the table's page may be freed, and anything. */
static bool hold_table(struct user_pages *pages, pmd_t pmd, unsigned long address,
		       struct translation *to)
{
	struct page *table = pmd_page(pmd);

	if (!get_page_unless_zero(table))
		return false;
	if (READ_ONCE(*to->upper) != to->upper_was) {
		sw_pages_put_one(pages, table);
		return false;
	}
	to->pte = (pte_t *)compat_map_page(table) + pte_index(address);
	return true;
}

static void end_translation(struct user_pages *pages, struct translation at)
{
	if (!at.pte)
		return;
	compat_unmap_page(at.pte);
	sw_pages_put_one(pages, pmd_page(__pmd(at.upper_was)));
}
#else
static __always_inline bool hold_table(struct user_pages *pages, pmd_t pmd, unsigned long address,
				       struct translation *to)
{
	to->pte = pte_offset_kernel(&pmd, address);
	return true;
}

static __always_inline void end_translation(struct user_pages *pages, struct translation at)
{
}
#endif

static __always_inline bool translate_from_pmd(struct user_pages *pages, pmd_t *pmdp,
					       unsigned long address, struct translation *to)
{
	pmd_t pmd = READ_ONCE(*pmdp);

	if (!pmd_present(pmd) || (!pmd_leaf(pmd) && pmd_bad(pmd)))
		return false;
	*to = (struct translation){ (void *)pmdp, *(table_entry *)&pmd };
	if (!pmd_leaf(pmd))
		return hold_table(pages, pmd, address, to);
	to->pfn = pmd_pfn(pmd) + PFN_DOWN(address & ~PMD_MASK);
	return true;
}

#ifdef ARCH_FIND_PMD
static bool translate_from_pgd(struct user_pages *pages, unsigned long address,
			       struct translation *to)
{
	pmd_t *pmdp = ARCH_FIND_PMD(address);

	return pmdp && translate_from_pmd(pages, pmdp, address, to);
}
#else
/* For a level that is folded away, the kernel's helpers point at our @copy of the entry @above. */
#define UNFOLD(below, copy, above) ((void *)(below) == &(copy) ? (void *)(above) : (below))

/* Whether what has been read from the table that @entry led to was still that table's. */
#define STILL_LEADS_ON(place, entry) \
	(!ARCH_FREES_UPPER_TABLES_AT_ONCE || is_still(place, *(table_entry *)&(entry)))

static inline bool is_still(const void *place, table_entry entry)
{
	smp_rmb();
	return READ_ONCE(*(const table_entry *)place) == entry;
}

static noinline bool translate_from_pgd(struct user_pages *pages, unsigned long address,
					struct translation *to)
{
	pgd_t *pgdp = pgd_offset(current->mm, address), pgd = READ_ONCE(*pgdp);
	p4d_t *p4dp, p4d;
	pud_t *pudp, pud;

	if (pgd_none(pgd) || pgd_bad(pgd))
		return false;
	p4dp = UNFOLD(compat_p4d_offset(pgdp, pgd, address), pgd, pgdp);
	p4d = READ_ONCE(*p4dp);
	if (!p4d_present(p4d) || p4d_leaf(p4d) || p4d_bad(p4d))
		return false;
	pudp = UNFOLD(compat_pud_offset(p4dp, p4d, address), p4d, p4dp);
	pud = READ_ONCE(*pudp);
	if (!STILL_LEADS_ON(p4dp, p4d))
		return false;
	if (pud_present(pud) && pud_leaf(pud)) {
		*to = (struct translation){ (void *)pudp, *(unsigned long *)&pud, NULL,
					    compat_pud_pfn(pud) + PFN_DOWN(address & ~PUD_MASK) };
		return true;
	}
	if (!pud_present(pud) || pud_bad(pud))
		return false;
	return translate_from_pmd(pages, UNFOLD(pmd_offset_lockless(pudp, pud, address), pud, pudp),
				  address, to) &&
	       STILL_LEADS_ON(pudp, pud) && STILL_LEADS_ON(p4dp, p4d) &&
	       (!ARCH_FREES_UPPER_TABLES_AT_ONCE || !to->pte || virt_addr_valid(to->pte));
}
#endif

/*
 * With interrupts off no table is freed, for that waits for RCU or for an interrupt to this CPU;
 * where it does not, it is held until end_translation(), or its entry is read again. Each entry is
 * read once, since it can change at any time.
 */
static __always_inline bool translate(struct user_pages *pages, unsigned long address,
				      struct translation *to)
{
	pmd_t *pmdp = plain_tables_find_pmd(address);

	lockdep_assert_irqs_disabled();
	return pmdp ? translate_from_pmd(pages, pmdp, address, to) :
		      translate_from_pgd(pages, address, to);
}

/* Where entries cannot be marked as special, a reserved page can be a device's, and unmapped. */
static bool is_in_kernel_mapping(struct page *page)
{
	u8 byte;

	return IS_ENABLED(CONFIG_ARCH_HAS_PTE_SPECIAL) ||
	       (!PageHighMem(page) && !get_kernel_nofault(byte, (u8 *)page_address(page)));
}

/*
 * Protection does not count, since NUMA balancing takes it away from pages that are in use. Secret
 * memory and drivers' pages are left out: the kernel's mapping of those may not be readable.
 */
static __always_inline bool is_ordinary(struct folio *folio, pte_t entry)
{
	const struct address_space *cache = compat_folio_cache(folio);

	/* Where entries cannot be marked as special, a driver may have mapped any memory. */
	if (!IS_ENABLED(CONFIG_ARCH_HAS_PTE_SPECIAL) && PageSlab(&folio->page))
		return false;
	if (likely(folio_test_anon(folio)) || folio_test_swapbacked(folio) ||
	    folio_test_hugetlb(folio))
		return !ARCH_MAY_BE_A_GUESTS(folio);
	/* The vDSO is part of the kernel's image. An inode is freed only after RCU. */
	if (!cache || (unsigned long)cache % sizeof(long))
		return folio_test_reserved(folio) && ARCH_IS_EXECUTABLE(pte_val(entry)) &&
		       is_in_kernel_mapping(&folio->page);
	return compat_cache_can_be_read(cache);
}

/* Of the page @index after the translated one. */
static __always_inline pte_t entry_at(struct translation at, u32 index)
{
	return at.pte ? READ_ONCE(at.pte[index]) : *(pte_t *)&at.upper_was;
}

/* That page, which is at @address and has @entry. It counts only if it stays mapped. */
static __always_inline struct page *get_page_at(struct user_pages *pages, struct translation at,
						u32 index, u64 address, pte_t entry)
{
	unsigned long pfn = at.pte ? pte_pfn(entry) : at.pfn + index;
	struct folio *folio;
	struct page *page;

	if (unlikely(at.pte && (!pte_present(entry) || pte_special(entry))) ||
	    ((!at.pte || !IS_ENABLED(CONFIG_ARCH_HAS_PTE_SPECIAL)) && unlikely(!pfn_valid(pfn))))
		return NULL;
	page = pfn_to_page(pfn);
	folio = page_folio(page);
	if (unlikely(is_zone_device_page(page) || !try_get(folio)))
		return NULL;
	if (unlikely(page_folio(page) != folio || READ_ONCE(*at.upper) != at.upper_was ||
		     !(at.pte ? pte_same(entry_at(at, index), entry) : folio_test_head(folio)) ||
		     !is_ordinary(folio, entry) || PageHWPoison(page))) {
		put(pages, folio);
		return NULL;
	}
	/* All the entries of one of riscv's small huge pages name its start. */
	if (IS_ENABLED(CONFIG_RISCV) && folio_test_hugetlb(folio))
		return folio_page(folio, PFN_DOWN(address) & (folio_nr_pages(folio) - 1));
	return page;
}

struct page *sw_pages_get_one(struct user_pages *pages, u64 address, bool *is_executable)
{
	struct translation at;
	struct page *page;
	pte_t entry;

	if (address >= ARCH_ADDRESS_LIMIT || !has_room(pages))
		return NULL;
	address = array_index_nospec((unsigned long)address, (unsigned long)ARCH_ADDRESS_LIMIT);
	if (!translate(pages, address, &at))
		return NULL;
	entry = entry_at(at, 0);
	*is_executable = ARCH_IS_EXECUTABLE(pte_val(entry));
	page = get_page_at(pages, at, 0, address, entry);
	end_translation(pages, at);
	return page;
}

bool sw_pages_copy(void *to, struct page *page, u32 offset, u32 size)
{
	void *bytes = compat_map_page(page);
	bool was_read = !copy_mc_to_kernel(to, bytes + offset, size);

	compat_unmap_page(bytes);
	return was_read;
}

bool sw_pages_read(struct user_pages *pages, u64 address, void *to, u32 size)
{
	bool is_executable, was_read;
	struct page *page = sw_pages_get_one(pages, address, &is_executable);

	if (!page)
		return false;
	was_read = sw_pages_copy(to, page, offset_in_page(address), size);
	sw_pages_put_one(pages, page);
	return was_read;
}

static __always_inline u32 hold_translated(struct user_pages *pages, struct translation at,
					   u64 start, u32 wanted)
{
	struct page **held = pages->held + pages->count;
	u32 count;

	for (count = 0; count < wanted; count++) {
		held[count] = get_page_at(pages, at, count, start + count * PAGE_SIZE,
					  entry_at(at, count));
		if (!held[count])
			break;
	}
	return count;
}

/* Holds up to @wanted more pages, as far as one table or huge page goes. Returns how many. */
static u32 hold_pages(struct user_pages *pages, u64 start, u32 wanted)
{
	struct translation at;
	u32 count;

	if (unlikely(start >= ARCH_ADDRESS_LIMIT || !has_room(pages) ||
		     !translate(pages, start, &at)))
		return 0;
	wanted = min_t(u64, wanted, PFN_DOWN(PMD_SIZE - (start & ~PMD_MASK)));
	/* Small pages get a loop of their own: they are half the cost of a deep stack. */
	if (at.pte)
		count = hold_translated(pages,
					(struct translation){ at.upper, at.upper_was, at.pte },
					start, wanted);
	else
		count = hold_translated(pages, at, start, wanted);
	end_translation(pages, at);
	return count;
}

static bool is_in_time(struct user_pages *pages)
{
	if (!(++pages->fetches % FETCHES_PER_CLOCK_READ) &&
	    ktime_get_mono_fast_ns() > pages->deadline)
		pages->late = true;
	return !pages->late;
}

bool sw_pages_fetch(struct user_pages *pages, u64 block, u32 wanted)
{
	u64 start = block & PAGE_MASK;
	bool follows = start == pages->start + pages->count * PAGE_SIZE;
	u32 added;

	wanted = DIV_ROUND_UP(wanted, PAGE_SIZE / BLOCK_BYTES);
	/* A walk that has used up one batch is likely to be a long one. */
	if (wanted == 1 && pages->fetches > 1 && follows)
		wanted = 2 * pages->count + 1;
	wanted = min_t(u32, wanted, PAGE_BATCH);
	/* The pages before are kept if there is room, since a frame may lie across two. */
	if (!follows || pages->count + wanted > PAGE_BATCH) {
		sw_pages_end(pages);
		pages->start = start;
	}
	added = is_in_time(pages) ? hold_pages(pages, start, wanted) : 0;
	pages->count += added;
	return added;
}

void sw_pages_end_scattered(struct user_pages *pages)
{
	struct scattered_hold *hold = pages->scattered.holds, *end = hold + pages->scattered.count;

	for (; hold < end; hold++) {
		put(pages, hold->folio);
		/* A mispredicted hit must not read what is by then another process's. */
		*hold->place = (struct scattered_place){ NO_BLOCK, NULL };
	}
	pages->scattered.count = pages->scattered.batch_end = 0;
	pages->scattered.tables = (struct plain_tables){ 0 };
}

/* Returns whether SCATTERED_BATCH more blocks may be fetched. */
static noinline bool begin_batch(struct user_pages *pages)
{
	struct scattered_pages *scattered = &pages->scattered;

	if (scattered->count > SCATTERED_PAGES - SCATTERED_BATCH)
		sw_pages_end_scattered(pages);
	if (scattered->fetches_left < SCATTERED_BATCH || ktime_get_mono_fast_ns() > pages->deadline)
		pages->late = true;
	if (pages->late || !has_room(pages))
		return false;
	scattered->fetches_left -= SCATTERED_BATCH;
	scattered->batch_end = scattered->count + SCATTERED_BATCH;
	return true;
}

static __always_inline const void *add_scattered(struct user_pages *pages, u64 block,
						 const void *bytes, struct folio *folio)
{
	struct scattered_place *place = sw_pages_place_of(pages, block);

	pages->scattered.holds[pages->scattered.count++] = (struct scattered_hold){ folio, place };
	*place = (struct scattered_place){ block, bytes };
	return bytes;
}

static noinline const void *fetch_any_scattered(struct user_pages *pages, u64 block)
{
	struct page *page;
	bool is_executable;

	page = sw_pages_get_one(pages, block, &is_executable);
	if (page && !PageHighMem(page))
		return add_scattered(pages, block, page_address(page) + offset_in_page(block),
				     page_folio(page));
	/* A fetch that holds nothing counts against the limits too. */
	pages->scattered.batch_end--;
	if (!page)
		return NULL;
	sw_pages_copy(pages->scattered.copy, page, offset_in_page(block), BLOCK_BYTES);
	sw_pages_put_one(pages, page);
	return pages->scattered.copy;
}

static noinline const void *put_and_fetch_any(struct user_pages *pages, u64 block,
					      struct folio *folio)
{
	put(pages, folio);
	return fetch_any_scattered(pages, block);
}

/* Takes anonymous pages in plain tables itself. */
static __always_inline const void *fetch_near(struct user_pages *pages, u64 block)
{
	struct plain_entry entry;
	struct folio *folio;
	struct page *page;
	u64 physical;

	if (unlikely(!plain_tables_translate(&pages->scattered.tables, block, &entry, &physical)))
		return fetch_any_scattered(pages, block);
	page = pfn_to_page(PHYS_PFN(physical));
	folio = page_folio(page);
	if (unlikely(is_zone_device_page(page) || !try_get(folio)))
		return fetch_any_scattered(pages, block);
	if (unlikely(page_folio(page) != folio || READ_ONCE(*entry.place) != entry.value ||
		     !folio_test_anon(folio) || PageHWPoison(page)))
		return put_and_fetch_any(pages, block, folio);
	return add_scattered(pages, block, __va(physical), folio);
}

static noinline const void *fetch_far(struct user_pages *pages, u64 block)
{
	if (pages->scattered.count == pages->scattered.batch_end && !begin_batch(pages))
		return NULL;
	if (!plain_tables_approach(&pages->scattered.tables, block))
		return fetch_any_scattered(pages, block);
	return fetch_near(pages, block);
}

const void *sw_pages_fetch_scattered(struct user_pages *pages, u64 block)
{
	if (unlikely(pages->scattered.count == pages->scattered.batch_end ||
		     !plain_tables_are_near(&pages->scattered.tables, block)))
		return fetch_far(pages, block);
	return fetch_near(pages, block);
}
