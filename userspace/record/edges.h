/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Checks the steps that were guesses against the code: a return address follows a call, and a
 * direct call reaches its callee, or something that can jump to it.
 */
#ifndef RECORD_EDGES_H
#define RECORD_EDGES_H

#include "record/catalog.h"
#include "record/generated_code.h"
#include "unwind/code_flow.h"

#define CACHED_EDGES 4096
#define CACHED_CALLS 61

/* Two words of a chain that follow each other. */
struct edge {
	u64 caller;
	u64 callee;
	u64 scope; /* if the callee is a plain address */
	bool is_interrupted; /* the callee */
};

/* All zeros is an edge that stands. */
struct verdict {
	u64 recovered; /* the word of a frame that belongs between the two, or 0 */
	bool recovered_is_return;
	bool has_gap; /* frames may be missing just before the callee */
	bool drops_caller; /* which is no frame, though its own callers are */
	bool drops_callers; /* none of which can be trusted */
};

struct judged_edge {
	struct edge edge;
	struct verdict verdict;
};

/* All zeros but for the catalog and the sampler of @generated is a new one. */
struct edges {
	struct catalog *catalog;
	struct judged_edge judged[CACHED_EDGES];
	/* One call in a file may lead to much generated code. */
	struct known_call {
		u64 word;
		struct call call;
	} calls[CACHED_CALLS];
	struct generated_code generated;
};

/* Whether the step from this word in a file is one. Sets *@awaited if that cannot be told yet. */
bool edges_is_guess(struct edges *edges, u64 word, bool is_return, const struct origin *origin,
		    const struct job_queue **awaited);
/* For a step that was a guess. Returns NULL, and sets *@awaited, if jobs have to be done first. */
const struct verdict *edges_judge(struct edges *edges, const struct edge *edge,
				  const struct origin *origin, const struct job_queue **awaited);

#endif
