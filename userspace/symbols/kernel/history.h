/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel announces of the code that it generates, such as BPF programs and trampolines.
 * By the time that a sample is named, its code may be gone and other code be at its address.
 */
#ifndef SYMBOLS_KERNEL_HISTORY_H
#define SYMBOLS_KERNEL_HISTORY_H

#include "base/alloc.h"

struct announcement {
	u64 start;
	u64 time; /* CLOCK_MONOTONIC */
	u32 size;
	bool is_removal;
	char *name;
};

/* All zeros is an empty one, which stays so. */
struct kernel_history {
	VECTOR(struct perf_event_mmap_page *) rings; /* one for each CPU */
	size_t mapping_size;
	VECTOR(struct announcement) all; /* sorted */
	u32 largest;
	u64 updated_at;
};

/* Starts to listen to the kernel, on each CPU where that is allowed. */
void kernel_history_listen(struct kernel_history *history);
/* Stops listening. What has not been taken in by then is lost. */
void kernel_history_stop(struct kernel_history *history);
/* Call it now and then: the kernel keeps only some hundred announcements for each CPU. */
void kernel_history_update(struct kernel_history *history);
/* The code that was at @address at @time, valid until the next call; or NULL if none is known. */
const struct announcement *kernel_history_find(struct kernel_history *history, u64 address,
					       u64 time);

#endif
