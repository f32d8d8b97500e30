// SPDX-License-Identifier: GPL-2.0
/*
 * Whatever a recipe has sent, a function's lines are in order, and a merge that has followed the
 * changes gives what a new one does. An input is a byte for the interpreter, and then commands.
 */
#include <assert.h>
#include <stackwell/words.h>
#include <stdint.h>

#include "runtime/merge.h"

#define MAX_SIZE 4096
#define LOOP_OFFSET 0x100
#define SP_STEP 64ULL
#define IS_JAVA 0x80

enum command {
	DESCRIBE,
	CHANGE_NATIVE,
	CHANGE_RUNTIME,
	MERGE,
	SWEEP,
	NR_COMMANDS
};

struct state {
	struct cursor input;
	struct runtimes runtimes;
	struct user_chain native;
	struct user_chain runtime;
	struct merge merge;
	bool is_java;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static u32 next_byte(struct state *state)
{
	return cursor_integer(&state->input, 1);
}

/* Those that differ only in the highest bit have the same described frames. */
static u64 key_of(u32 byte)
{
	return (u64)(byte % 128) << 32 | byte / 128;
}

static void describe(struct state *state)
{
	struct stackwell_segment segment = { key_of(next_byte(state)), 0,
					     STACKWELL_SEGMENT_OBJECT };
	size_t size = next_byte(state) * sizeof(u64);
	AUTO_FREE u8 *bytes = NULL;

	segment.size = MIN(size, cursor_left(&state->input) & ~7UL);
	bytes = xmalloc(sizeof(segment) + segment.size);
	memcpy(bytes, &segment, sizeof(segment));
	memcpy(bytes + sizeof(segment), cursor_here(&state->input), segment.size);
	state->input.at += segment.size;
	runtimes_describe(&state->runtimes, 0, bytes, bytes + sizeof(segment) + segment.size);
}

static u64 stack_pointer_at(u32 depth)
{
	return (1ULL << 40) - depth * SP_STEP;
}

static u64 native_word(u32 kind, u32 depth)
{
	const u64 sp = STACKWELL_RUNTIME_SP(stack_pointer_at(depth + kind / 8));
	const u64 words[8] = {
		frame_word_in_runtime(0, LOOP_OFFSET) | sp,
		frame_word_in_runtime(0, 1) | sp,
		frame_word_in_file(3, 1),
		0x1000,
		frame_word_in_file(1, LOOP_OFFSET),
		frame_word_in_file(1, 1),
		frame_word_in_runtime(0, LOOP_OFFSET),
		STACKWELL_MARKER_SIGNAL,
	};

	return words[kind % 8];
}

/* Drops some words at the leaf, and adds some. A boundary's position is a native frame's depth. */
static void change(struct state *state, struct user_chain *chain, u32 frame_words)
{
	u32 dropped = next_byte(state) * frame_words;

	user_chain_change(chain, chain->words.count - MIN(dropped, chain->words.count), NULL, 0);
	for (u32 count = next_byte(state) % 16; count; count--) {
		u64 first = next_byte(state), words[RUNTIME_FRAME_WORDS] = { 0, key_of(first) };

		if (frame_words == 1 && state->is_java && first % 8 == 6)
			words[0] = frame_word_described(key_of(first / 8), next_byte(state));
		else if (frame_words == 1)
			words[0] = native_word(first, chain->words.count);
		else
			words[0] = first ? next_byte(state) : stack_pointer_at(next_byte(state));
		user_chain_change(chain, chain->words.count, words, frame_words);
	}
}

static void free_merge(struct merge *merge)
{
	vector_free(&merge->chain.words);
	vector_free(&merge->cut.words);
	vector_free(&merge->runs);
	vector_free(&merge->loops);
	vector_free(&merge->ends);
	vector_free(&merge->doubts);
}

static void merge_both_ways(struct state *state)
{
	struct merge_request request = { .native = &state->native };
	struct user_chain native = { 0 }, runtime = { 0 };
	struct merged first, second;
	struct merge fresh = { 0 };

	request.runtime = next_byte(state) % 4 ? &state->runtime : NULL;
	request.max_frames = state->native.words.count + next_byte(state);
	request.native_end = next_byte(state) % STACKWELL_END_COUNT;
	request.runtime_end = next_byte(state) % STACKWELL_END_COUNT;
	first = merge_chains(&state->merge, &state->runtimes, &request);
	/* As stacks_user() does. */
	first.chain->unchanged = first.chain->words.count;

	user_chain_set(&native, state->native.words.items, state->native.words.count);
	user_chain_set(&runtime, state->runtime.words.items, state->runtime.words.count);
	request.native = &native;
	request.runtime = request.runtime ? &runtime : NULL;
	second = merge_chains(&fresh, &state->runtimes, &request);
	assert(first.end == second.end && first.depth == second.depth);
	assert(first.chain->words.count == second.chain->words.count);
	for (size_t i = 0; i < first.chain->words.count; i++)
		assert(first.chain->words.items[i] == second.chain->words.items[i]);
	vector_free(&native.words);
	vector_free(&runtime.words);
	free_merge(&fresh);
}

static void sweep(struct runtimes *runtimes)
{
	for (int i = 0; i < STACKWELL_DESCRIPTION_SWEEPS; i++)
		runtimes_sweep(runtimes);
}

static void check_lines(const struct runtimes *runtimes)
{
	for (size_t i = 0; i < runtimes->functions.count; i++) {
		const struct program_function *function = &runtimes->functions.items[i];

		for (size_t line = 1; line < function->lines.count; line++)
			assert(function->lines.items[line - 1].start <=
			       function->lines.items[line].start);
	}
}

static void run_commands(struct state *state)
{
	while (cursor_left(&state->input)) {
		switch (next_byte(state) % NR_COMMANDS) {
		case DESCRIBE:
			describe(state);
			check_lines(&state->runtimes);
			break;
		case CHANGE_NATIVE:
			change(state, &state->native, 1);
			break;
		case CHANGE_RUNTIME:
			change(state, &state->runtime, RUNTIME_FRAME_WORDS);
			break;
		case MERGE:
			merge_both_ways(state);
			break;
		default:
			sweep(&state->runtimes);
		}
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct state state = { .input = cursor_over(data, MIN(size, MAX_SIZE)) };
	struct recipe *recipe = xcalloc(1, sizeof(*recipe));
	u32 kind = next_byte(&state);
	const struct interpreter facts = {
		.language = kind & IS_JAVA ? LANGUAGE_JAVA :
			    kind & 1	   ? LANGUAGE_RUBY :
					     LANGUAGE_PYTHON,
		.major = kind & 1 ? 21 : 17,
		.has_anchors = kind & 2,
		.fills_file = kind & 4,
		.minor = 9 + kind / 8 % 4,
		.loop = { { LOOP_OFFSET, 1 } },
	};

	state.is_java = kind & IS_JAVA;
	recipe->flags = state.is_java ? STACKWELL_RECIPE_NAMES_CODE : 0;
	runtimes_add(&state.runtimes, 1, &facts, recipe);
	run_commands(&state);

	while (state.runtimes.functions.count)
		sweep(&state.runtimes);
	runtimes_remove(&state.runtimes, 1);
	vector_free(&state.runtimes.functions);
	map_free(&state.runtimes.by_file);
	map_free(&state.runtimes.by_key);
	vector_free(&state.native.words);
	vector_free(&state.runtime.words);
	free_merge(&state.merge);
	return 0;
}
