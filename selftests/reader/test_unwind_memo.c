// SPDX-License-Identifier: GPL-2.0
/* Over random histories of a stack, a memo and a delta give the plain walk's chain. */
#include "reader/unwind/fast_walk.h"
#include "reader/unwind/model.h"

#include "harness.h"

#define HISTORIES 40
#define SAMPLES 300

static struct offline_walker *plain_walker, *joining_walker;

struct history {
	struct model *model;
	struct slot slots[2];
	struct fast_walk fast[2]; /* the second interrupts the first */
	u32 code_version;
	u32 arena_size;
	bool wild; /* memory, mappings and limits change too */
	u32 joined, refused, foreseen, missed, wrong, untrue;
	u32 ends[STACKWELL_END_COUNT];
};

static void call_some(struct history *history, u32 count)
{
	struct model *model = history->model;

	while (count-- && model->depth + 2 < MAX_DEPTH) {
		u32 function = model_random(model, FUNCTION_START);

		/* Generated code loses rbx, which a true chain may need. */
		if (!history->wild && function % NR_STYLES == STYLE_JIT)
			function--;
		if (!model_random(model, 60))
			model_deliver_signal(model);
		model_call(model, function);
	}
}

/* Returns from any number of calls and makes them again, one of them from another place. */
static void change_a_caller(struct model *model)
{
	u32 i = model_random(model, model->depth);
	struct activation *caller = &model->calls[i], *callee = caller + 1;

	if (i + 1 == model->depth || callee->function == FUNCTION_TRAMPOLINE)
		return;
	caller->pc = model_pc(model, caller->function) + model_random(model, 40);
	callee->displaced = model_random(model, 16) ? 0 : caller->pc;
	model_store(model, callee->cfa - 8, callee->displaced ? PROBE_BASE : caller->pc);
}

static void do_something_wild(struct history *history)
{
	struct model *model = history->model;
	const struct activation *a = &model->calls[model_random(model, model->depth)];
	const struct activation *b = &model->calls[model_random(model, model->depth)];
	const u64 values[] = { 0, 1, b->pc, b->sp, b->fp, b->cfa, JIT_BASE, CODE_BASE + 9000 };

	switch (model_random(model, 8)) {
	case 0:
		model_store(model, a->sp + 8ULL * model_random(model, SIGNAL_FRAME_BYTES / 8),
			    values[model_random(model, ARRAY_SIZE(values))]);
		break;
	case 1:
		model->absent[(a->sp - STACK_BASE) / BLOCK_BYTES] = true;
		break;
	case 2:
		model->mappings[0].file++;
		history->code_version++;
		break;
	case 3:
		slot_evict(&history->slots[0]);
		break;
	default:
		memset(model->absent, 0, sizeof(model->absent));
	}
}

static void run_on(struct history *history)
{
	struct model *model = history->model;
	u32 returns = model_random(model, model_random(model, 20) ? 6 : 200);

	model->depth -= MIN(returns, model->depth - 1);
	call_some(history, model_random(model, model_random(model, 20) ? 6 : 240));
	if (!model_random(model, 4))
		change_a_caller(model);
	if (history->wild && !model_random(model, 3))
		do_something_wild(history);
}

static bool chain_is_true(const struct model *model, const struct offline_chain *chain)
{
	const u64 *word = chain->words, *end = word + chain->nr_words;

	for (u32 i = model->depth; i--;) {
		if (word == end || *word++ != frame_word_in_file(1, model->calls[i].pc - CODE_BASE))
			return false;
		if (model->calls[i].function == FUNCTION_TRAMPOLINE &&
		    (word == end || *word++ != STACKWELL_MARKER_SIGNAL))
			return false;
	}
	return word == end && chain->end == STACKWELL_END_WHOLE;
}

static struct offline_stack begin_sample(struct history *history, int level)
{
	struct model *model = history->model;
	struct offline_stack stack = model_sample(model);
	u32 room = FAST_WALK_WORDS;

	if (history->wild && !model_random(model, 8)) {
		stack.max_frames = 1 + model_random(model, model->depth + 2);
		stack.max_markers = model_random(model, 8);
	}
	if (!model_random(model, 30))
		room = 2 + model_random(model, 100);
	history->fast[level].code_version = history->code_version;
	fast_walk_run(&history->fast[level], &isa_x86_64, &stack, &history->slots[level], room);
	stack.steps_only = true;
	return stack;
}

static const struct table *no_table(void *context, u32 file, u32 index)
{
	(void)context, (void)file, (void)index;
	return NULL;
}

/* As if the module lacked the leaf's table, and the reader walked a copy as far as the join. */
static void check_foreseen_join(struct history *history, struct offline_stack stack,
				const struct offline_chain *plain)
{
	const struct slot *slot = &history->slots[0];
	struct offline_stack lacking = stack;
	const struct checkpoint *at;
	static struct fast_walk fast;
	struct offline_chain chain;

	lacking.table = no_table;
	fast.code_version = history->code_version;
	fast_walk_run(&fast, &isa_x86_64, &lacking, slot, FAST_WALK_WORDS);
	at = fast.walk.end == STACKWELL_END_TABLE_NOT_READY ? walk_foresee_join(&fast.walk) : NULL;
	if (!at)
		return;
	stack.join_sp = at->frame.sp;
	stack.join = &(struct stackwell_join){
		at->frame.pc,
		at->frame.fp,
		at->frame.aux,
		at->words,
		at->markers,
		.end = slot->arena.memos->end,
		.knows_aux = !!(at->frame.flags & FRAME_KNOWS_AUX),
	};
	chain = offline_walk(joining_walker, &stack);
	history->foreseen++;
	history->missed += !chain.has_joined;
	if (!chain.has_joined)
		return;
	history->wrong += chain.end != plain->end || chain.nr_words + at->words != plain->nr_words;
	for (u32 i = 0; !history->wrong && i < at->words; i++)
		history->wrong +=
			slot->arena.memos->words[i] != plain->words[plain->nr_words - 1 - i];
}

static void finish_sample(struct history *history, int level, const struct offline_stack *stack)
{
	struct offline_chain plain = offline_walk(plain_walker, stack);
	struct fast_walk *fast = &history->fast[level];
	struct slot *slot = &history->slots[level];

	check_foreseen_join(history, *stack, &plain);
	if (!model_random(history->model, 10)) {
		struct delta delta = walk_delta(&fast->walk);
		u64 *words = xcalloc(delta.fresh + delta.keep + 1, sizeof(u64));

		history->wrong +=
			delta_write_words(words, &fast->walk, delta, 0) != plain.nr_words ||
			memcmp(words, plain.words, plain.nr_words * sizeof(u64));
		free(words);
		return;
	}
	if (!model_random(history->model, 10))
		return; /* the ring was full */
	slot_receive(slot, fast);
	history->wrong += !slot_has_chain(slot, &plain) || fast->walk.end != plain.end;
	history->untrue += !history->wild && !chain_is_true(history->model, &plain);
	history->joined += !!fast->walk.joined;
	history->refused += fast->walk.checked && fast->walk.unchanged_cells < 20;
	history->ends[plain.end]++;
	slot_update(slot, fast, history->arena_size);
}

static void run_history(struct history *history, u32 seed)
{
	history->model = model_create(seed);
	plain_walker = plain_walker ?: offline_walker_create();
	joining_walker = joining_walker ?: offline_walker_create();
	history->arena_size = 8192 << seed % 7;
	call_some(history, seed % 4 * 100);
	for (int i = 0; i < SAMPLES; i++) {
		struct offline_stack outer, inner;

		run_on(history);
		outer = begin_sample(history, 0);
		if (!model_random(history->model, 5)) {
			inner = begin_sample(history, 1);
			finish_sample(history, 1, &inner);
		}
		finish_sample(history, 0, &outer);
	}
	slot_evict(&history->slots[0]);
	slot_evict(&history->slots[1]);
	model_destroy(history->model);
}

TEST(sound_stacks_give_the_true_chain)
{
	static struct history history;

	for (u32 seed = 0; seed < HISTORIES; seed++) {
		run_history(&history, seed);
		ASSERT_EQ(0, history.untrue) TH_LOG("seed %u", seed);
		ASSERT_EQ(0, history.wrong) TH_LOG("seed %u", seed);
	}
	EXPECT_GT(history.joined, HISTORIES * SAMPLES / 4);
	EXPECT_GT(history.refused, HISTORIES);
	EXPECT_GT(history.foreseen, HISTORIES);
	EXPECT_EQ(0, history.missed);
}

TEST(wild_stacks_give_the_plain_chain)
{
	static const u8 ends[] = { STACKWELL_END_WHOLE,		 STACKWELL_END_MAX_STACK,
				   STACKWELL_END_MAX_CONTEXTS,	 STACKWELL_END_UNREADABLE,
				   STACKWELL_END_BAD_FRAME,	 STACKWELL_END_BAD_ADDRESS,
				   STACKWELL_END_NO_UNWIND_INFO, STACKWELL_END_UNKNOWN_REGISTER,
				   STACKWELL_END_TABLE_NOT_READY };
	static struct history history = { .wild = true };

	for (u32 seed = 0; seed < 8 * HISTORIES; seed++) {
		run_history(&history, seed);
		ASSERT_EQ(0, history.wrong) TH_LOG("seed %u", seed);
	}
	EXPECT_GT(history.joined, HISTORIES * SAMPLES / 4);
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		EXPECT_GT(history.ends[ends[i]], 0) TH_LOG("no chain had the end %u", ends[i]);
	}
}

TEST_HARNESS_MAIN
