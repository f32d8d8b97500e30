// SPDX-License-Identifier: GPL-2.0
/*
 * A recipe that passes validation stays within its buffers, and ends. The input is a header,
 * changes to memory, operations, and the memory's words. After each change, a walk with a memo must
 * equal a fresh one: that of the second chain, and that of native frames which the recipe names.
 */
#include <assert.h>
#include <stackwell/delta.h>
#include <stackwell/runtime_walk.h>
#include <stdint.h>

#include "base/alloc.h"

#define UNUSED __attribute__((unused))

#define NR_OPS 32
#define NR_WORDS 512
#define MAX_FRAMES 64
#define MAX_CELLS 1024
/* For a prologue to ENTRY_NEXT, a jump back, and an end. */
#define ADDED_OPS (STACKWELL_RECIPE_REGISTERS - STACKWELL_RECIPE_THREAD_POINTER + 2)

struct input {
	u8 max_frames;
	u8 room; /* for descriptions, in words */
	u8 lost_cells; /* of the log's room, in fours */
	u8 entries[STACKWELL_ENTRY_COUNT];
	struct {
		u16 word;
		s16 value;
	} changes[4];
	struct stackwell_op ops[NR_OPS];
	s16 words[NR_WORDS];
};

/* The memory lies across the border of two blocks, of which the second can go away. */
struct walk_env {
	u64 words[2 * BLOCK_BYTES / sizeof(u64)];
	u64 size;
	struct code code;
};

#define FIRST_WORD (BLOCK_BYTES / sizeof(u64) - NR_WORDS / 2)

struct walker {
	struct walk walk;
	struct runtime_walk run;
	struct identities identities;
	struct described described;
	u64 chain[MAX_FRAMES * RUNTIME_FRAME_WORDS]; /* from the leaf */
	u32 length;
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static inline const void *env_scattered_block(struct walk_env *env, u64 block)
{
	return block < env->size ? (const u8 *)env->words + block : NULL;
}

static const void *env_block(struct walk_env *env, u64 block, u32 wanted UNUSED)
{
	return env_scattered_block(env, block);
}

/* All code is generated. */
static inline const struct code *env_code(struct walk_env *env, u64 address)
{
	env->code = (struct code){ frame_word_of_address(address), .rule.kind = RULE_BY_RECIPE };
	return &env->code;
}

static inline bool env_knows_code(struct walk_env *env UNUSED, u64 address UNUSED,
				  const struct code **code UNUSED)
{
	return false;
}

static u64 env_displaced_return(struct walk_env *env UNUSED, u64 cfa UNUSED)
{
	abort();
}

static bool env_memo_code_holds(struct walk_env *env UNUSED, u32 *cells UNUSED)
{
	return true;
}

static void check_descriptions(const u8 *next, const u8 *end)
{
	while (next < end) {
		const struct stackwell_segment *segment = (const void *)next;
		const u8 *after = (const u8 *)(segment + 1) + segment->size;

		assert(segment->type == STACKWELL_SEGMENT_OBJECT && segment->address);
		for (next += sizeof(*segment); next < after;)
			next += sizeof(struct stackwell_field) +
				STACKWELL_FIELD_BYTES(*(const struct stackwell_field *)next);
		assert(next == after);
	}
	assert(next == end);
}

static void walk_native(struct walk *walk, struct thread_runtime *runtime)
{
	static struct stackwell_registers registers = { .pc = 8, .known = 0xffff };

	for (size_t i = 0; i < STACKWELL_NR_REGISTERS; i++)
		registers.r[i] = (FIRST_WORD + i) * sizeof(u64);
	walk->unwinder.registers = &registers;
	walk->runtime = runtime;
	/* A step is remembered whatever the first state becomes. */
	runtime->has_run_head = true;
	runtime->head_end = WALK_GOES_ON;
	identities_begin_walk(runtime->identities);
	walk_run(&isa_x86_64, walk);
	walk->runtime = NULL;
}

/* Each buffer is allocated by itself, so that the sanitizer guards it. */
static void walk_once(struct walker *walker, const struct recipe *recipe, struct walk_env *env,
		      const struct input *input, struct memo *memo, bool is_native)
{
	u32 max_frames = 1 + input->max_frames % MAX_FRAMES,
	    max_words = max_frames * RUNTIME_FRAME_WORDS;
	u32 nr_cells = MAX_CELLS - 4 * input->lost_cells, room = input->room * sizeof(u64);
	AUTO_FREE u64 *words = xmalloc(max_words * sizeof(*words));
	AUTO_FREE struct passed_frame *passed =
		xmalloc(checkpoints_for_frames(max_words) * sizeof(*passed));
	AUTO_FREE struct cell *log = xmalloc(nr_cells * sizeof(*log));
	AUTO_FREE u8 *descriptions = xmalloc(room + 1);
	struct thread_runtime runtime = { 0 };
	struct walk *walk = &walker->walk;
	struct delta delta;

	*walk = (struct walk){ .memo = memo,
			       .max_frames = max_frames,
			       .max_steps = ~0U,
			       .max_checked_cells = ~0U,
			       .words = words,
			       .checkpoints = passed,
			       .max_checkpoints = checkpoints_for_frames(max_words) };
	memory_init(&walk->unwinder.memory, env, log, nr_cells);
	runtime_begin(&runtime, env, recipe, FIRST_WORD * sizeof(u64), max_frames);
	walker->run.runtime = &runtime;
	runtime.identities = &walker->identities;
	runtime.described = &walker->described;
	runtime.descriptions = descriptions;
	runtime.room = room;
	if (is_native)
		walk_native(walk, &runtime);
	else
		runtime_walk_run(&walker->run, walk, &(struct frame){ 0 });
	walker->run.runtime = NULL;

	delta = walk_delta(walk);
	assert(delta.fresh + delta.keep <= max_words);
	walker->length = delta_write_words(walker->chain, walk, delta, 0);
	if (memo)
		memo_update(memo, walk, delta);
	objects_describe_pending(&runtime, &walk->unwinder.memory);
	assert(walk->end < STACKWELL_END_COUNT && runtime.descriptions <= descriptions + room);
	check_descriptions(descriptions, runtime.descriptions);
}

/* A run may rely on no register that the one before has left, so none gets the chance. */
static void add_prologue(struct recipe *recipe)
{
	struct stackwell_op *op = recipe->ops + NR_OPS;

	for (u8 r = STACKWELL_RECIPE_THREAD_POINTER; r < STACKWELL_RECIPE_REGISTERS; r++)
		*op++ = (struct stackwell_op){ .code = STACKWELL_OP_ADD, .a = r };
	*op++ = (struct stackwell_op){ .code = STACKWELL_OP_JUMP_IF_EQUAL,
				       .target = recipe->entries[STACKWELL_ENTRY_NEXT] };
	*op = (struct stackwell_op){ .code = STACKWELL_OP_GO_ON };
	recipe->entries[STACKWELL_ENTRY_NEXT] = NR_OPS;
	recipe->nr_ops += ADDED_OPS;
}

/* Such a recipe takes it upon itself that a result holds. */
static bool forgets(const struct recipe *recipe)
{
	for (u32 i = 0; i < recipe->nr_ops; i++) {
		if (recipe->ops[i].code == STACKWELL_OP_FORGET)
			return true;
	}
	return false;
}

static void walk_through_changes(const struct recipe *recipe, const struct input *input,
				 bool is_native)
{
	const struct memo_counts room = { MAX_FRAMES * RUNTIME_FRAME_WORDS, MAX_CELLS, 32 };
	AUTO_FREE void *storage = xmalloc(memo_size(&room));
	static struct walker following, fresh;
	static struct walk_env env;
	struct memo memo;

	memo_init(&memo, storage, &room);
	memset(&following, 0, sizeof(following));
	env.size = sizeof(env.words);
	for (size_t i = 0; i < NR_WORDS; i++)
		env.words[FIRST_WORD + i] = input->words[i];
	for (size_t i = 0; i < ARRAY_SIZE(input->changes); i++) {
		if (input->changes[i].word < NR_WORDS)
			env.words[FIRST_WORD + input->changes[i].word] = input->changes[i].value;
		else
			env.size ^= 3ULL * BLOCK_BYTES;
		memset(&fresh, 0, sizeof(fresh));
		walk_once(&fresh, recipe, &env, input, NULL, is_native);
		walk_once(&following, recipe, &env, input, &memo, is_native);
		/* The two spend their operations differently. */
		if (fresh.walk.end == STACKWELL_END_TIME_LIMIT ||
		    following.walk.end == STACKWELL_END_TIME_LIMIT || forgets(recipe))
			continue;
		assert(following.walk.end == fresh.walk.end && following.length == fresh.length);
		assert(!memcmp(following.chain, fresh.chain, fresh.length * sizeof(u64)));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	AUTO_FREE struct recipe *recipe = xmalloc(recipe_size(NR_OPS + ADDED_OPS));
	struct input input = { 0 };

	memcpy(&input, bytes, MIN(size, sizeof(input)));
	*recipe = (struct recipe){
		.nr_ops = NR_OPS, .flags = STACKWELL_RECIPE_STEPS_CODE | STACKWELL_RECIPE_NAMES_CODE
	};
	memcpy(recipe->ops, input.ops, sizeof(input.ops));
	for (int i = 0; i < STACKWELL_ENTRY_COUNT; i++)
		recipe->entries[i] = input.entries[i];
	if (!recipe_is_valid(recipe))
		return 0;
	add_prologue(recipe);
	walk_through_changes(recipe, &input, false);
	walk_through_changes(recipe, &input, true);
	return 0;
}
