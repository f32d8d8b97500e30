// SPDX-License-Identifier: GPL-2.0
#include "unwind/offline.h"

#include <string.h>

#include <stackwell/delta.h>

#include "base/alloc.h"
#include "unwind/offline_env.h"

/* Of a memo. Its memory is touched only as far as it is used. */
#define MAX_WORDS (1U << 17)
#define MAX_CELLS (3 * MAX_WORDS)
#define MAX_CHECKPOINTS (DENSE_CHECKPOINTS + MAX_WORDS / CHECKPOINT_STRIDE)

struct offline_memo {
	struct memo memo;
	/* Besides its cells, the walk depended on these. */
	VECTOR(struct stackwell_mapping) mappings;
	u64 stack_start;
	unsigned int isa;

	struct passed_frame checkpoints[MAX_CHECKPOINTS];
	struct cell log[MAX_CELLS];
	u64 storage[];
};

struct offline_walker {
	VECTOR(u64) words;
	struct offline_memo *memo; /* or NULL until one is wanted */
	struct cell log[1024]; /* for the walks that are not remembered, so it may overflow */
	struct walk_env env;
};

struct offline_walker *offline_walker_create(void)
{
	return xcalloc(1, sizeof(struct offline_walker));
}

void offline_walker_destroy(struct offline_walker *walker)
{
	if (!walker)
		return;
	if (walker->memo)
		vector_free(&walker->memo->mappings);
	free(walker->memo);
	vector_free(&walker->words);
	free(walker);
}

static struct offline_memo *create_memo(void)
{
	const struct memo_counts room = { MAX_WORDS, MAX_CELLS, MAX_CHECKPOINTS };
	struct offline_memo *memo = xcalloc(1, sizeof(*memo) + memo_size(&room));

	memo_init(&memo->memo, memo->storage, &room);
	return memo;
}

static bool has_same_code(const struct offline_memo *memo, const struct offline_stack *stack)
{
	return memo->isa == stack->isa && memo->stack_start == stack->stack_start &&
	       memo->mappings.count == stack->nr_mappings &&
	       !memcmp(memo->mappings.items, stack->mappings,
		       stack->nr_mappings * sizeof(*stack->mappings));
}

static void remember(struct offline_memo *memo, const struct offline_stack *stack,
		     const struct walk *walk, struct delta delta)
{
	if (!walk->repeatable || delta.fresh + delta.keep > MAX_WORDS)
		return;
	memo_update(&memo->memo, walk, delta);
	memo->isa = stack->isa;
	memo->stack_start = stack->stack_start;
	memo->mappings.count = stack->nr_mappings;
	vector_reserve(&memo->mappings, stack->nr_mappings);
	memcpy(memo->mappings.items, stack->mappings,
	       stack->nr_mappings * sizeof(*stack->mappings));
}

struct offline_chain offline_walk(struct offline_walker *walker, const struct offline_stack *stack)
{
	const struct isa *isa = isa_by_id(stack->isa);
	struct stackwell_registers registers = stack->registers;
	struct walk walk = {
		.unwinder = { .registers = &registers, .stack_start = stack->stack_start },
		.max_frames = stack->max_frames,
		.max_markers = stack->max_markers,
		.max_steps = stack->max_frames,
		.max_checked_cells = MAX_CELLS,
	};
	struct offline_memo *memo = NULL;
	struct delta delta;

	vector_reserve(&walker->words, (size_t)stack->max_frames + stack->max_markers);
	walk.words = walker->words.items;
	memory_init(&walk.unwinder.memory, &walker->env, walker->log, ARRAY_SIZE(walker->log));
	if (stack->is_likely_to_recur && stack->nr_mappings) {
		memo = walker->memo = walker->memo ?: create_memo();
		walk.memo = &memo->memo;
		walk.checkpoints = memo->checkpoints;
		walk.max_checkpoints = MAX_CHECKPOINTS;
		memory_init(&walk.unwinder.memory, &walker->env, memo->log, MAX_CELLS);
	}
	env_begin(&walker->env, stack, memo && has_same_code(memo, stack));
	/* The usual instruction set gets a walk with its constants folded in. */
	if (isa == &isa_x86_64)
		walk_run(&isa_x86_64, &walk);
	else
		walk_run(isa, &walk);
	if (!memo)
		return (struct offline_chain){ walk.words, walk.nr_words, walk.end };
	delta = walk_delta(&walk);
	delta_write_words(walk.words, &walk, delta, 0);
	remember(memo, stack, &walk, delta);
	return (struct offline_chain){ walk.words, delta.fresh + delta.keep, walk.end };
}
