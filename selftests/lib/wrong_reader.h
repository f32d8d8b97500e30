/* SPDX-License-Identifier: GPL-2.0 */
/* A reader that makes the device's calls in any order, with fields that are often wrong. */
#ifndef SELFTESTS_WRONG_READER_H
#define SELFTESTS_WRONG_READER_H

#include "lib/system.h"

#define NR_IOCTLS 15
#define MAX_ARGUMENT_WORDS 96
#define NR_CONFIG_FLAGS 18

struct call_counts {
	u64 accepted[NR_IOCTLS];
	u64 refused[NR_IOCTLS];
};

/* The size of an ioctl's argument, or 0 if it has none. */
u32 ioctl_argument_size(int number);
/* Opens the device, makes the calls, adds them to @counts, and closes it. */
void make_wrong_calls(u64 *seed, int nr_calls, struct call_counts *counts);

#endif
