/* SPDX-License-Identifier: GPL-2.0 */
/* How memory whose size a user chose is asked for. */
#ifndef STACKWELL_ALLOC_H
#define STACKWELL_ALLOC_H

#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

/* Charged to the caller, and refused quietly rather than by killing some process for it. */
#define GFP_SAMPLER (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_NORETRY)
/* Trying hard is for single pages only: for a run of them it would compact all of memory. */
#define GFP_SAMPLER_PAGE (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

#if BITS_PER_LONG == 64
#define MAPPABLE_BYTES U64_MAX
#else
#define MAPPABLE_BYTES ((u64)VMALLOC_TOTAL)
#endif

/*
 * Asked first, so that a hopeless request does not empty the machine's caches on its way. Adds the
 * addresses that @bytes take, and @more_addresses, to *@claim, which begins as 0.
 */
bool sw_memory_claim(u64 *claim, u64 bytes, u64 more_addresses);
void sw_memory_unclaim(u64 *claim);

#endif
