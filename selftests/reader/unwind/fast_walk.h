/* SPDX-License-Identifier: GPL-2.0 */
/* The module's way to a chain, with a memo and a delta, and the reader's copy of what was sent. */
#ifndef READER_UNWIND_FAST_WALK_H
#define READER_UNWIND_FAST_WALK_H

#include <stackwell/memo_arena.h>

#include "base/alloc.h"
#include "unwind/offline_env.h"

#define FAST_WALK_WORDS 4096

/* One thread's memo, and the chain that a reader has for its slot. */
struct slot {
	struct memo_arena arena; /* with that memo as its first */
	u64 bytes[16 * FAST_WALK_WORDS];
	u32 code_version; /* the mappings that the memo's walk saw */
	u64 received[FAST_WALK_WORDS]; /* from the root */
	u32 nr_received;
};

struct fast_walk {
	struct walk walk;
	struct walk_env env;
	struct stackwell_registers registers;
	struct delta delta;
	u32 code_version;
	u64 words[FAST_WALK_WORDS];
	struct passed_frame checkpoints[FAST_WALK_WORDS];
	struct cell log[FAST_WALK_WORDS];
};

static inline void slot_evict(struct slot *slot)
{
	slot->arena = (struct memo_arena){ 0 };
}

/* @room, from 2 to FAST_WALK_WORDS, limits the log and the checkpoints. */
HOT_INLINE void fast_walk_run(struct fast_walk *fast, const struct isa *isa,
			      const struct offline_stack *stack, const struct slot *slot, u32 room)
{
	env_begin(&fast->env, stack, slot->code_version == fast->code_version);
	fast->registers = stack->registers;
	fast->walk = (struct walk){
		.unwinder = { .registers = &fast->registers, .stack_start = stack->stack_start },
		.memo = slot->arena.memos,
		.max_frames = stack->max_frames,
		.max_markers = stack->max_markers,
		.max_steps = stack->max_frames,
		.max_checked_cells = FAST_WALK_WORDS,
		.words = fast->words,
		.checkpoints = fast->checkpoints,
		.max_checkpoints = checkpoints_for_frames(room),
	};
	memory_init(&fast->walk.unwinder.memory, &fast->env, fast->log, room);
	walk_run(isa, &fast->walk);
	fast->delta = walk_delta(&fast->walk);
}

static inline void slot_receive(struct slot *slot, const struct fast_walk *fast)
{
	slot->nr_received = fast->delta.keep;
	for (u32 i = fast->delta.fresh; i--;)
		slot->received[slot->nr_received++] = fast->words[i];
}

/* As after a record is committed. The arena grows to @size, and as far as the words need. */
static inline void slot_update(struct slot *slot, struct fast_walk *fast, u32 size)
{
	struct memo_counts needs = walk_needs(&fast->walk);
	struct memo_arena *arena = &slot->arena;
	struct delta delta = fast->delta;

	arena->bytes = (u8 *)slot->bytes;
	arena->size =
		MAX(MAX(arena->size, size), (needs.words + needs.words / 4 + 64) * sizeof(u64));
	if (memo_has_room(arena->memos, &needs) ||
	    arena_grow_memo(arena, arena->memos, &fast->walk, &delta))
		memo_update(arena->memos, &fast->walk, delta);
	slot->code_version = fast->code_version;
}

static inline bool slot_has_chain(const struct slot *slot, const struct offline_chain *chain)
{
	if (slot->nr_received != chain->nr_words)
		return false;
	for (u32 i = 0; i < chain->nr_words; i++) {
		if (chain->words[i] != slot->received[chain->nr_words - 1 - i])
			return false;
	}
	return true;
}

#endif
