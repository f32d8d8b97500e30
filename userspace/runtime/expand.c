// SPDX-License-Identifier: GPL-2.0
#include "runtime/expand.h"

#include <stackwell/words.h>

#define NOWHERE (~0U)
/* A walk that has misjudged the newest generated frame finds at most so many more on its stack. */
#define MAX_STALE_FRAMES 4
#define MAX_INLINING_DEPTH 128

struct expansion {
	struct merge *merge;
	const struct runtimes *runtimes;
	const u64 *native;
	u32 nr_native;
	u32 count; /* of the words that have been made */
};

static inline void add_word(struct expansion *expansion, u64 word)
{
	struct user_chain *chain = &expansion->merge->chain;
	u32 index = expansion->count++;

	if (index == chain->words.count)
		vector_push(&chain->words);
	else if (chain->words.items[index] == word)
		return;
	chain->words.items[index] = word;
	chain->unchanged = MIN(chain->unchanged, index);
}

/* A missing description may come with a later sample. */
static struct program_function *described(struct expansion *expansion, u64 word, u32 index)
{
	struct program_function *function = runtimes_described(expansion->runtimes, word);

	if (!function)
		expansion->merge->first_unknown = MIN(expansion->merge->first_unknown, index);
	return function;
}

static void add_function(struct expansion *expansion, const struct program_function *function,
			 u32 line, u32 marks)
{
	if (!function || !function->name)
		add_word(expansion, MERGED_UNKNOWN);
	else if (line != LINE_OF_HIDDEN)
		add_word(expansion, merged_word(expansion->runtimes, function, line | marks));
}

/* Returns whether all were known. */
static bool look_up_parts(struct expansion *expansion, const struct program_function *site,
			  u32 index)
{
	u32 guessed = site->role != ROLE_SITE ? LINE_GUESSED : 0;
	bool knows_all = true;

	for (size_t i = site->parts.count; i--;) {
		const struct program_function *part =
			described(expansion, site->parts.items[i], index);
		u32 line =
			part ? function_line(part, site->parts.items[i] % DESCRIBED_POSITIONS) : 0;

		if (i == site->parts.count - 1)
			add_function(expansion, part, guessed ? 0 : line, 0);
		else if (part || !guessed)
			add_function(expansion, part, line, LINE_INLINED | guessed);
		knows_all &= part != NULL;
	}
	return knows_all;
}

/* Keeping what a site has become saves a tenth of a percent of javac. */
static void add_parts(struct expansion *expansion, struct program_function *site, u32 index)
{
	u32 first = expansion->count, generation = expansion->runtimes->generation;

	if (site->expanded_in == generation) {
		for (size_t i = 0; i < site->expanded.count; i++)
			add_word(expansion, site->expanded.items[i]);
	} else if (look_up_parts(expansion, site, index)) {
		site->expanded_in = generation;
		for (site->expanded.count = 0; first < expansion->count; first++)
			*vector_push(&site->expanded) = expansion->merge->chain.words.items[first];
	}
}

static void add_places(struct expansion *expansion, const struct program_function *code, u32 index)
{
	u32 number = function_line(code, expansion->native[index] % DESCRIBED_POSITIONS), depth = 0;
	const struct code_place *places[MAX_INLINING_DEPTH];

	for (; number && depth < MAX_INLINING_DEPTH; number = places[depth++]->caller)
		places[depth] = &code->places.items[number - 1];
	if (!depth || number) {
		add_function(expansion, described(expansion, code->parts.items[0], index), 0, 0);
		return;
	}
	while (depth--) {
		const struct code_place *place = places[depth];
		const struct program_function *part =
			described(expansion, code->parts.items[place->part], index);

		add_function(expansion, part, part ? function_line(part, place->position) : 0,
			     place->caller ? LINE_INLINED : 0);
	}
}

static bool is_programs_frame(const struct runtimes *runtimes, u64 word)
{
	const struct program_function *function;

	if (!frame_word_is_described(word))
		return false;
	function = runtimes_described(runtimes, word);
	return !function || (function->role != ROLE_STUB && function->role != ROLE_OWN_STUB);
}

static bool is_in_loop(const struct expansion *expansion, u32 index)
{
	const struct known_interpreter *known = expansion->merge->interpreter;
	u64 word = merge_plain_word(expansion->runtimes, expansion->native[index]);

	return word_is_in_file(word) && STACKWELL_FRAME_FILE(word) == known->file &&
	       interpreter_is_loop(&known->facts, STACKWELL_FRAME_OFFSET(word));
}

/* Returns false if the frame cannot be one: the walk has then gone astray on its way there. */
static bool add_described(struct expansion *expansion, u32 index)
{
	u64 word = expansion->native[index];
	struct program_function *function = described(expansion, word, index);
	u32 position, line;

	if (function && function->role == ROLE_COMPILED) {
		add_places(expansion, function, index);
		return true;
	}
	if (function && function->role >= ROLE_SITE) {
		add_parts(expansion, function, index);
		return function->role != ROLE_LEAF_CALL || index + 1 == expansion->nr_native ||
		       !is_programs_frame(expansion->runtimes, expansion->native[index + 1]);
	}
	position = function ? (word - function->first_position) % DESCRIBED_POSITIONS : 0;
	line = function ? function_line(function, position) : 0;
	/* The handler of a bytecode stores its position in the frame only before it calls out. */
	if (index + 2 == expansion->nr_native && is_in_loop(expansion, index + 1))
		line = 0;
	add_function(expansion, function, line, 0);
	return !function || !function->nr_positions || position < function->nr_positions;
}

/* On the leaf's side of the program's frames, a runtime's native ones tell what it is doing. */
static u64 native_word(const struct expansion *expansion, u32 index)
{
	const struct merge *merge = expansion->merge;
	u64 word = merge_plain_word(expansion->runtimes, expansion->native[index]);
	bool is_own = merge->program_end && word_is_in_file(word) &&
		      STACKWELL_FRAME_FILE(word) == merge->interpreter->file &&
		      (index < merge->program_end || is_in_loop(expansion, index));

	return is_own ? word | MERGED_BIT : word;
}

/* Returns the first word that has to be looked at again. */
static u32 find_change(struct expansion *expansion, u32 same)
{
	struct merge *merge = expansion->merge;
	u32 end = expansion->nr_native;

	while (end && !is_programs_frame(expansion->runtimes, expansion->native[end - 1]))
		end--;
	/* What a frame becomes depends on its callee, and on whether that is the leaf. */
	same = MIN(MIN(same - MIN(same, 2), merge->first_unknown), merge->ends.count);
	if (end != merge->program_end)
		same = MIN(same, MIN(end, merge->program_end));
	merge->program_end = end;
	merge->first_unknown = NOWHERE;
	while (merge->doubts.count && merge->doubts.items[merge->doubts.count - 1] >= same)
		merge->doubts.count--;
	return same;
}

static bool has_unnamed_code(const struct expansion *expansion)
{
	for (u32 i = 0; i < expansion->nr_native; i++) {
		if (expansion->native[i] < STACKWELL_FRAME_DESCRIBED || is_in_loop(expansion, i))
			return true;
	}
	return false;
}

/* How many native words, from the root, are not to be believed. */
static u32 count_doubtful(const struct expansion *expansion, u8 end)
{
	const struct merge *merge = expansion->merge;
	u32 count = merge->doubts.count ? merge->doubts.items[merge->doubts.count - 1] + 1 : 0;
	u32 newest = expansion->nr_native;

	if (end != STACKWELL_END_BAD_FRAME && end != STACKWELL_END_BAD_ADDRESS &&
	    end != STACKWELL_END_UNREADABLE && end != STACKWELL_END_RUNTIME_CHANGING)
		return count;
	while (newest && !frame_word_is_described(expansion->native[newest - 1]))
		newest--;
	return newest && newest - 1 <= MAX_STALE_FRAMES ? MAX(count, newest - 1) : count;
}

struct merged expand_chain(struct merge *merge, const struct runtimes *runtimes,
			   const struct merge_request *request, u32 same)
{
	struct expansion expansion = { merge, runtimes, request->native->words.items,
				       request->native->words.count, 0 };
	struct merged merged = { &merge->chain, .end = request->native_end };
	u32 first = find_change(&expansion, same);

	expansion.count = first ? merge->ends.items[first - 1] : 0;
	vector_reserve(&merge->ends, expansion.nr_native);
	for (u32 i = first; i < expansion.nr_native; i++) {
		if (!frame_word_is_described(expansion.native[i]))
			add_word(&expansion, native_word(&expansion, i));
		else if (!add_described(&expansion, i))
			*vector_push(&merge->doubts) = i;
		merge->ends.items[i] = expansion.count;
	}
	merge->ends.count = expansion.nr_native;
	merge->chain.words.count = expansion.count;
	merge->chain.unchanged = MIN(merge->chain.unchanged, expansion.count);
	merge->chain.nr_markers = request->native->nr_markers;
	first = count_doubtful(&expansion, merged.end);
	if (first) {
		first = merge->ends.items[first - 1];
		user_chain_set(&merge->cut, merge->chain.words.items + first,
			       expansion.count - first);
		merged.chain = &merge->cut;
		merged.end = STACKWELL_END_RUNTIME_CHANGING;
	} else if (!request->runtime && has_unnamed_code(&expansion)) {
		merged.end = STACKWELL_END_RUNTIME_NOT_READY;
	}
	merged.depth = merged.chain->words.count - merged.chain->nr_markers;
	return merged;
}
