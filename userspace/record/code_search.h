/* SPDX-License-Identifier: GPL-2.0 */
/* In a worker: the search for the names of one image's generated code. */
#ifndef RECORD_CODE_SEARCH_H
#define RECORD_CODE_SEARCH_H

#include "base/buffer.h"
#include "device/spaces.h"
#include "symbols/jit/hints.h"

struct code_search {
	u64 began; /* the recording, on CLOCK_REALTIME */
	struct stackwell_mapping jitdump; /* with a file of 0 if there is none */
	u32 edition; /* as in struct jit_output; 0: only take note of the addresses */
	bool is_last;
	bool is_final; /* forget the image afterwards */
	bool has_forgotten; /* an earlier worker has had addresses of it */
};

struct code_findings {
	struct runtime runtime;
	enum jit_naming naming;
	size_t kept_bytes; /* for all images */
};

/* The @count @addresses are those sampled since the last time. Adds what it finds to @names. */
struct code_findings code_search_run(const struct sampler *sampler, const struct origin *origin,
				     const struct code_search *search, const u64 *addresses,
				     size_t count, struct buffer *names);
/* Opens the jitdump that @pid has at @mapping. Returns a descriptor, or -1. */
int open_mapped_jitdump(const struct sampler *sampler, const struct stackwell_mapping *mapping,
			u32 pid);
void code_search_give_names(const struct buffer *names, const struct jit_output *output);

#endif
