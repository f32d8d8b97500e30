/* SPDX-License-Identifier: GPL-2.0 */
/* Reads a process's generated code after its samples, for as long as the process is there. */
#ifndef RECORD_GENERATED_CODE_H
#define RECORD_GENERATED_CODE_H

#include "base/clock.h"
#include "device/spaces.h"
#include "record/process_memory.h"

#define CODE_CELLS 1024

struct code_cell {
	u64 address;
	u64 image; /* 0 in an unused one */
	u8 bytes[STACKWELL_CODE_BYTES];
};

/* All zeros but for the sampler is a new one. */
struct generated_code {
	const struct sampler *sampler;
	struct code_cell cells[CODE_CELLS];
	u32 misses; /* of pages that read as zeros, but may come back */
	struct pacer reads;
	struct pagemap pagemap;
};

/*
 * Gives zeros for what is gone. Reading waits for the process's mmap_lock while the rings fill, so
 * it is held to one part in @share of the time, unless that is 0. Returns false if that is used up.
 */
bool generated_code_read(struct generated_code *code, const struct origin *origin,
			 unsigned int share, u64 address, u8 *to, size_t size);

#endif
