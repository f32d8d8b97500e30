/* SPDX-License-Identifier: GPL-2.0 */
/* A sample that waits for a file to be read, in memory of its own so that its ring moves on. */
#ifndef RECORD_WAITING_SAMPLE_H
#define RECORD_WAITING_SAMPLE_H

#include "device/ring_decoder.h"
#include "device/spaces.h"

/* A sample on its way to the recording. Its user part is still to be walked, or is in a chain. */
struct raw_sample {
	struct ring_sample ring;
	struct origin origin;
	const char *cgroup; /* or NULL */
	u32 cpu;
	u32 tables_before; /* at least so many had been loaded when it was taken */
	u8 user_end;
	struct stackwell_runtime runtime;
	bool has_runtime;
};

struct waiting_sample {
	struct waiting_sample *next;
	u64 number; /* how many were set aside before it */
	const struct job_queue *awaited;
	size_t size;
	struct raw_sample sample; /* unless it has registers, its callers are all its user part */
	const u64 *runtime_words; /* from the root */
	u32 nr_runtime_words;
	u64 data[];
};

/* The caller frees it. */
struct waiting_sample *waiting_sample_create(const struct raw_sample *sample,
					     const struct user_chain *chain,
					     const struct user_chain *runtime);

#endif
