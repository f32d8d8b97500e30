// SPDX-License-Identifier: GPL-2.0
#include "record/process_memory.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/process.h"
#include "base/system_file.h"
#include "base/text.h"

#define PAGEMAP_PRESENT_OR_SWAPPED (3ULL << 62)

bool process_memory_read(u32 tid, u64 address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)(uintptr_t)address, size };

	return process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

/* /proc may be an outer namespace's. Only a process's first thread can be looked up in it. */
static int proc_number(u32 tid)
{
	return process_proc_number(tid) ?: (int)tid;
}

static int open_pagemap(u32 tid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/pagemap", proc_number(tid));

	return open(path, O_RDONLY | O_CLOEXEC);
}

static bool has_page(int fd, u64 address)
{
	u64 entry = 0, place = address / sysconf(_SC_PAGESIZE) * sizeof(entry);

	return pread(fd, &entry, sizeof(entry), place) > 0 && entry & PAGEMAP_PRESENT_OR_SWAPPED;
}

bool process_memory_exists(u32 tid, u64 address)
{
	AUTO_CLOSE int fd = open_pagemap(tid);

	return has_page(fd, address);
}

bool pagemap_has_page(struct pagemap *kept, u32 tid, u64 image, u64 address)
{
	if (!image)
		return process_memory_exists(tid, address);
	if (kept->image != image || kept->fd < 0) {
		if (kept->image && kept->fd >= 0)
			close(kept->fd);
		*kept = (struct pagemap){ image, open_pagemap(tid) };
	}
	return has_page(kept->fd, address);
}

bool thread_is_blocked_at(u32 tid, u64 sp, u64 pc)
{
	AUTO_FREE char *state = system_file_read("/proc/%d/syscall", proc_number(tid));
	AUTO_FREE char *ending = xasprintf(" 0x%llx 0x%llx", sp, pc);

	return state && ends_with(state, strlen(state), ending);
}
