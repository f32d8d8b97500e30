/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the kernel announces of the code that it generates, such as BPF programs and trampolines.
 * By the time that a sample is named, its code may be gone and other code be at its address.
 */
#ifndef SYMBOLS_KERNEL_HISTORY_H
#define SYMBOLS_KERNEL_HISTORY_H

#include "base/types.h"

struct announcement {
	u64 start;
	u64 time; /* CLOCK_MONOTONIC */
	u32 size;
	bool is_removal;
	char *name;
};

struct kernel_history;

/* Where it may not listen to the kernel, it stays empty. Never NULL. */
struct kernel_history *kernel_history_create(void);
void kernel_history_destroy(struct kernel_history *history);
/* Call it now and then: the kernel keeps only some hundred announcements for each CPU. */
void kernel_history_update(struct kernel_history *history);
/* The code that was at @address at @time, valid until the next call; or NULL if none is known. */
const struct announcement *kernel_history_find(struct kernel_history *history, u64 address,
					       u64 time);

#endif
