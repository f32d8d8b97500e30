/* SPDX-License-Identifier: GPL-2.0 */
/* How memory whose size a user chose is asked for. */
#ifndef STACKWELL_ALLOC_H
#define STACKWELL_ALLOC_H

#include <linux/mm.h>
#include <linux/slab.h>

/* Charged to the caller, and refused quietly rather than by killing some process for it. */
#define GFP_SAMPLER (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_NORETRY)
/* Trying hard is for single pages only: for a run of them it would compact all of memory. */
#define GFP_SAMPLER_PAGE (GFP_KERNEL_ACCOUNT | __GFP_NOWARN | __GFP_RETRY_MAYFAIL)

/* Asked first, so that a hopeless request does not empty the machine's caches on its way. */
static inline bool sw_memory_is_available(u64 bytes)
{
	return bytes >> PAGE_SHIFT < si_mem_available();
}

#endif
