/* SPDX-License-Identifier: GPL-2.0 */
/* Turns chains into the writer's nodes, in time proportional to what has changed in them. */
#ifndef RECORD_STACKS_H
#define RECORD_STACKS_H

#include "device/ring_decoder.h"
#include "record/images.h"
#include "record/tables.h"

#define CACHED_LOCATIONS 8192
#define CACHED_KERNEL_LOCATIONS 512
#define CACHED_CHILD_BITS 13

struct cached_location {
	u64 word;
	u64 scope; /* of a plain address */
	u32 context; /* 0 in an unused one; whether it is a return address */
	u32 location;
};

/* The node that a word of a file makes under another. All zeros is no entry. */
struct cached_child {
	u64 word;
	u32 context; /* the parent, and whether the word is a return address */
	u32 node;
};

/* Goes with one struct user_chain. All zeros is a new one. */
struct chain_nodes {
	VECTOR(u32) nodes; /* of the chain up to and with each word */
	u32 epoch;
	u64 scope;
	u32 first_address; /* the first word that means something only in that scope */
	bool root_has_caller; /* by its table */
};

struct stacks {
	struct tables *tables;
	struct images *images;
	struct namer *namer;
	struct writer *writer;
	u32 epoch;
	u64 frames_done;
	struct cached_location user[CACHED_LOCATIONS];
	struct cached_location kernel[CACHED_KERNEL_LOCATIONS];
	struct cached_child children[1 << CACHED_CHILD_BITS];
};

/* Call first, and whenever the writer is replaced or begins an epoch. */
void stacks_next_epoch(struct stacks *stacks, struct writer *writer);
/* These return a node, or 0 for an empty chain. @words are from the leaf. */
u32 stacks_kernel(struct stacks *stacks, const u64 *words, u32 count);
u32 stacks_user(struct stacks *stacks, struct user_chain *chain, struct chain_nodes *nodes,
		const struct origin *origin);

#endif
