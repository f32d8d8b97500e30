// SPDX-License-Identifier: GPL-2.0
#include "alloc.h"

/* A 32-bit kernel has about 240 MiB of these, and without them it cannot even start a thread. */
static atomic64_t claimed_addresses;

bool sw_memory_claim(u64 *claim, u64 bytes, u64 more_addresses)
{
	u64 addresses;

	if (bytes >> PAGE_SHIFT >= si_mem_available())
		return false;
	if (BITS_PER_LONG == 64)
		return true;
	addresses = bytes + more_addresses;
	if (atomic64_add_return(addresses, &claimed_addresses) > MAPPABLE_BYTES / 4 * 3) {
		atomic64_sub(addresses, &claimed_addresses);
		return false;
	}
	*claim += addresses;
	return true;
}

void sw_memory_unclaim(u64 *claim)
{
	atomic64_sub(*claim, &claimed_addresses);
	*claim = 0;
}
