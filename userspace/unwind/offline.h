/* SPDX-License-Identifier: GPL-2.0 */
/* The module's walk, run in the reader on a copy of a stack or on a thread that stands still. */
#ifndef UNWIND_OFFLINE_H
#define UNWIND_OFFLINE_H

#include <stackwell/recipe.h>
#include <stackwell/table.h>

struct offline_stack {
	unsigned int isa; /* enum stackwell_isa */
	struct stackwell_registers registers;
	u64 stack_start;
	const struct stackwell_mapping *mappings; /* in address order */
	u32 nr_mappings;
	bool frame_pointers; /* use no tables */
	bool steps_only; /* take no shortcuts: what those are tested against */
	u32 max_frames;
	u32 max_markers;
	const struct stackwell_join *join; /* or NULL */
	u64 join_sp;
	const struct stackwell_join *resume; /* where the module's walk stopped, or NULL */
	u64 resume_sp;
	const u64 *walked; /* before that */
	u32 nr_walked;
	u64 thread_pointer; /* 0 for a copy */
	u64 image;

	void *context;
	/* The BLOCK_BYTES at @address, aligned to 8 and valid until the next call; or NULL. */
	const void *(*block)(void *context, u64 address);
	/* What a return probe displaced from the frame whose CFA is @cfa, or 0. May be NULL. */
	u64 (*displaced_return)(void *context, u64 cfa);
	/*
	 * Copies generated code, with zeros for what is gone; false if it cannot wait. May be NULL.
	 */
	bool (*generated_code)(void *context, u64 address, u8 *to, size_t size);
	/*
	 * Sets *@rule if the runtime has described that code; false if it cannot yet. May be NULL.
	 */
	bool (*generated_rule)(void *context, u64 address, struct stackwell_rule *rule);
	/* Valid until the walk ends. NULL ends it with STACKWELL_END_TABLE_NOT_READY. */
	const struct table *(*table)(void *context, u32 file, u32 index);
	/* A file's recipe, or NULL. May be NULL. */
	const struct recipe *(*recipe)(void *context, u32 file);
};

/* Frames and markers as the module sends them, from the leaf. */
struct offline_chain {
	const u64 *words; /* valid until the walker's next walk */
	u32 nr_words;
	u8 end;
	bool has_joined; /* it goes on with what the join keeps */
};

/* What the module would have sent of a runtime's frames. Valid until the walker's next walk. */
struct offline_runtime {
	struct stackwell_runtime part;
	const u64 *words;
	u32 nr_words;
	const u8 *descriptions; /* segments */
	const u8 *descriptions_end;
};

/* Holds the buffers, for as long as the program runs. */
struct offline_walker;

struct offline_walker *offline_walker_create(void);
struct offline_chain offline_walk(struct offline_walker *walker, const struct offline_stack *stack);
/* Whether the last walk was in a process whose recipe names its generated code. */
bool offline_names_code(const struct offline_walker *walker);
/* Follows offline_walk() of a thread that stands still. Returns false if it is in no runtime. */
bool offline_walk_runtime(struct offline_walker *walker, const struct offline_stack *stack,
			  struct offline_runtime *result);

#endif
