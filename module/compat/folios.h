/* SPDX-License-Identifier: GPL-2.0 */
/* Before Linux 5.16, the head of a compound page stands in for a folio. */
#ifndef STACKWELL_COMPAT_FOLIOS_H
#define STACKWELL_COMPAT_FOLIOS_H

#include <linux/fs.h>
#include <linux/highmem.h>
#include <linux/mm.h>

#include "compat/features.h"

#ifdef HAVE_FOLIOS
#define compat_folio_count(folio) (&(folio)->_refcount)
#define compat_folio_cache(folio) READ_ONCE((folio)->mapping)
#define compat_folio_index(folio) ((folio)->index)
#else
struct folio {
	struct page page;
};

#define compat_folio_count(folio) (&(folio)->page._refcount)
#define compat_folio_cache(folio) READ_ONCE((folio)->page.mapping)
#define compat_folio_index(folio) ((folio)->page.index)
#define page_folio(any) container_of(compound_head(any), struct folio, page)
#define folio_page(folio, index) nth_page(&(folio)->page, index)
#define folio_flags(folio, index) (&folio_page(folio, index)->flags)
#define folio_nr_pages(folio) compound_nr(&(folio)->page)
#define folio_put(folio) put_page(&(folio)->page)
#define folio_test_anon(folio) PageAnon(&(folio)->page)
#define folio_test_head(folio) PageHead(&(folio)->page)
#define folio_test_hugetlb(folio) PageHuge(&(folio)->page)
#define folio_test_reserved(folio) test_bit(PG_reserved, &(folio)->page.flags)
#define folio_test_swapbacked(folio) test_bit(PG_swapbacked, &(folio)->page.flags)
#endif

#ifndef HAVE_FOLIO_MAYBE_DMA_PINNED
#define folio_maybe_dma_pinned(folio) page_maybe_dma_pinned(&(folio)->page)
#endif

/* In any context. Only a kernel with high memory has to map anything. */
#ifdef CONFIG_HIGHMEM
/* By its number, since arm's kmap_local_page() may take a lock and wake a task. */
#define compat_map_page(page) \
	(PageHighMem(page) ? kmap_local_pfn(page_to_pfn(page)) : page_address(page))
#define compat_unmap_page(address) kunmap_local((void *)(address))
#else
#define compat_map_page page_address
#define compat_unmap_page(address) ((void)(address))
#endif

#ifdef HAVE_READ_FOLIO
#define compat_cache_can_be_read(cache) ((cache)->a_ops->read_folio)
#else
#define compat_cache_can_be_read(cache) ((cache)->a_ops->readpage)
#endif

#endif
