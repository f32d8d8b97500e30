/* SPDX-License-Identifier: GPL-2.0 */
/* While viewing: a list of the kernel's symbols, used for as long as a recording bears it out. */
#ifndef SYMBOLS_DEBUG_LISTED_KERNEL_H
#define SYMBOLS_DEBUG_LISTED_KERNEL_H

#include "recording/reader.h"
#include "symbols/kernel/kallsyms.h"

/* All zeros has no list. */
struct listed_kernel {
	const char *path;
	struct kallsyms kallsyms;
	bool is_refused; /* for the recording that began at the next */
	u64 recording;
	u32 nr_checked; /* of the epoch's locations */
	bool has_warned;
};

/* @path is a copy of /proc/kallsyms. Returns 0, or -1 after saying why it is of no use. */
int listed_kernel_read(struct listed_kernel *listed, const char *path);
/* Call with each batch, before its locations are named. */
void listed_kernel_check(struct listed_kernel *listed, const struct recording_info *info,
			 const struct batch *batch);
bool listed_kernel_find(const struct listed_kernel *listed, const struct object *object,
			u64 address, struct symbol *symbol);

static inline bool listed_kernel_is_usable(const struct listed_kernel *listed)
{
	return listed->path && !listed->is_refused;
}

#endif
