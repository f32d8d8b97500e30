/* SPDX-License-Identifier: GPL-2.0 */
/* Looks into a thread from outside. Nothing here reports a failure. */
#ifndef RECORD_PROCESS_MEMORY_H
#define RECORD_PROCESS_MEMORY_H

#include "base/types.h"

/* The last one that was opened. All zeros is none. */
struct pagemap {
	u64 image;
	int fd;
};

/* Reads ordinary memory, never a device's. Returns whether it got all of it. */
bool process_memory_read(u32 tid, u64 address, void *to, size_t size);
/* Whether the page is in memory or in swap. Reading another may wait for its process for ever. */
bool process_memory_exists(u32 tid, u64 address);
/* The same for many addresses in one @image, since opening costs several times as much. */
bool pagemap_has_page(struct pagemap *kept, u32 tid, u64 image, u64 address);
/* Whether the thread is blocked, with this user stack pointer and program counter. */
bool thread_is_blocked_at(u32 tid, u64 sp, u64 pc);

#endif
