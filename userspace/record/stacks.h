/* SPDX-License-Identifier: GPL-2.0 */
/* Turns chains into the recording's nodes, in time proportional to what has changed in them. */
#ifndef RECORD_STACKS_H
#define RECORD_STACKS_H

#include "record/edges.h"
#include "record/sink.h"
#include "runtime/merge.h"

#define CACHED_LOCATIONS 8192
#define CACHED_FUNCTIONS 4096
#define CACHED_KERNEL_LOCATIONS 512

struct cached_location {
	u64 word;
	u64 scope; /* of a plain address */
	bool is_return;
	bool is_guess; /* the step from it */
	u32 location; /* 0 in an unused one */
};

struct cached_function {
	u32 tag; /* its number and marks; 0 in an unused one */
	struct numbered_function numbers;
};

/* Goes with one struct user_chain. All zeros is a new one. */
struct chain_nodes {
	VECTOR(u32) nodes; /* of the chain up to and with each word */
	u32 generation;
	u64 scope;
	u32 first_address; /* the first word that means something only in that scope */
	u32 first_gap; /* the first word before which frames are missing */
	u32 first_cut; /* the first whose callers were dropped */
	bool root_is_proved; /* by its table, to have no caller */
	bool has_code_recipe; /* so steps from generated code are no guesses. The user sets this. */
};

/* All zeros but for the two catalogs and the sink is a new one. */
struct stacks {
	struct catalog *catalog;
	struct sink *sink;
	u32 generation; /* changes when the locations and nodes that were found no longer hold */
	u64 frames_done;
	struct cached_location user[CACHED_LOCATIONS];
	struct cached_function functions[CACHED_FUNCTIONS];
	struct cached_location kernel[CACHED_KERNEL_LOCATIONS];
	struct edges edges;
};

/* Call before the two below whenever the sink may have begun an epoch, or the files changed. */
void stacks_refresh(struct stacks *stacks);
/* Returns a node, or 0 for an empty chain. @words are from the leaf. A gap can change *@end. */
u32 stacks_kernel(struct stacks *stacks, const u64 *words, u32 count, u64 time, u8 *end);
/* Sets *@stack likewise and returns NULL, or returns jobs that have to be done first. */
const struct job_queue *stacks_user(struct stacks *stacks, struct user_chain *chain,
				    struct chain_nodes *nodes, const struct origin *origin,
				    u32 *stack);
/* After stacks_user(): the end that the chain has, if the walk's was @end. */
u8 stacks_user_end(const struct stacks *stacks, const struct chain_nodes *nodes, u8 end);

#endif
