// SPDX-License-Identifier: GPL-2.0
#include "runtime/merge.h"

#include <stackwell/words.h>

#include "runtime/expand.h"

#define NO_OWNER (~0U)
#define SP_BITS STACKWELL_RUNTIME_SP(~0ULL)
/* As far as an anchor may lie from its loop's stack pointer, in the units of those bits. */
#define LOOP_FRAME_SPAN STACKWELL_RUNTIME_SP(4096ULL)

/* A runtime's chain, from the root. */
struct runtime_frame {
	u64 key; /* 0 in the boundary that a run begins with */
	u64 position;
};

struct merging {
	struct merge *merge;
	const struct runtimes *runtimes;
	const struct known_interpreter *interpreter;
	const u64 *native;
	u32 nr_native;
	u32 same_native; /* so many are as they were */
	const struct runtime_frame *frames;
	u32 nr_frames;
	u32 same_frames;
	bool is_native_whole;
	bool is_runtime_whole;
};

static bool is_tagged(u64 word)
{
	return word >> 62 == 1;
}

static bool is_generated(u64 word)
{
	return !(word >> 62);
}

/* A word has no tag if it was walked before the recipe came. */
static inline const struct known_interpreter *interpreter_of(const struct runtimes *runtimes,
							     u64 word)
{
	if (is_tagged(word))
		return runtimes->interpreters[(word - STACKWELL_FRAME_IN_RUNTIME) >>
					      STACKWELL_RUNTIME_NUMBER_SHIFT];
	return word_is_in_file(word) ? runtimes_of_file(runtimes, STACKWELL_FRAME_FILE(word)) :
				       NULL;
}

static u64 word_in_interpreter(const struct known_interpreter *known, u64 tagged_word)
{
	return frame_word_in_file(known->file, tagged_word % RUNTIME_OFFSETS);
}

u64 merge_plain_word(const struct runtimes *runtimes, u64 word)
{
	const struct known_interpreter *known;

	if (!is_tagged(word))
		return word;
	known = interpreter_of(runtimes, word);
	return known ? word_in_interpreter(known, word) : 0;
}

static inline bool is_interpreters(const struct merging *merging, u32 index)
{
	return interpreter_of(merging->runtimes, merging->native[index]) == merging->interpreter;
}

static inline bool is_in_loop(const struct merging *merging, u32 index)
{
	return is_interpreters(merging, index) &&
	       interpreter_is_loop(&merging->interpreter->facts,
				   merging->native[index] % RUNTIME_OFFSETS);
}

/* Brings the interpreter and the loops up to date. The runtime's, if it is known, is @expected. */
static void scan_native(struct merging *merging, const struct known_interpreter *expected)
{
	struct merge *merge = merging->merge;

	if (merge->first_word >= merging->same_native) {
		merge->interpreter = NULL;
		merge->was_expected = false;
	}
	if (expected ? merge->interpreter != expected : merge->was_expected) {
		merge->interpreter = expected;
		merge->was_expected = expected;
		merge->first_word = 0;
		merging->same_native = 0;
	}
	while (merge->loops.count &&
	       merge->loops.items[merge->loops.count - 1] >= merging->same_native)
		merge->loops.count--;
	merging->interpreter = merge->interpreter;
	for (u32 i = merging->same_native; i < merging->nr_native; i++) {
		if (!merge->interpreter) {
			merge->interpreter = interpreter_of(merging->runtimes, merging->native[i]);
			merging->interpreter = merge->interpreter;
			merge->first_word = i;
		}
		if (merge->interpreter && is_in_loop(merging, i))
			*vector_push(&merge->loops) = i;
	}
}

/* Whether the anchor lies in that native frame, between its stack pointer and its caller's. */
static bool holds_anchor(const struct merging *merging, u32 index, u64 anchor)
{
	const u64 *word = &merging->native[index];
	u64 distance = (STACKWELL_RUNTIME_SP(anchor) - (*word & SP_BITS)) & SP_BITS;

	if (!is_tagged(*word))
		return false;
	if (index && is_tagged(word[-1]))
		return distance < (((word[-1] & SP_BITS) - (*word & SP_BITS)) & SP_BITS);
	return distance < LOOP_FRAME_SPAN &&
	       (is_in_loop(merging, index) || (index && is_generated(word[-1])));
}

/* For a run that has no owner of its own: the last word before @limit that could be one. */
static u32 nearest_place(const struct merging *merging, u32 limit, bool wants_loop)
{
	for (u32 i = limit; wants_loop && i--;) {
		if (is_in_loop(merging, i))
			return i;
	}
	if (limit < merging->nr_native)
		return limit;
	while (limit && !is_interpreters(merging, limit - 1))
		limit--;
	return limit - !!limit;
}

/*
 * Runs and loops are paired from the root, since the newest of either may lack its partner. Where
 * a root is missing, or a greenlet has begun on another's native stack, that is from the leaf.
 */
static u32 owner_by_order(const struct merging *merging, u32 number, u32 limit)
{
	const struct merge *merge = merging->merge;
	s64 nr_unmarked = merging->is_runtime_whole && merging->frames[0].key;
	s64 spare_loops = (s64)merge->loops.count - (s64)merge->runs.count + nr_unmarked;
	s64 index = number - nr_unmarked;

	if (index < 0)
		return nearest_place(merging, limit, false);
	if (!merging->is_native_whole || !merging->is_runtime_whole || llabs(spare_loops) > 1)
		index += spare_loops;
	if (index < 0)
		return merging->is_native_whole ? NO_OWNER : 0;
	return index < (s64)merge->loops.count ? merge->loops.items[index] :
						 nearest_place(merging, limit, false);
}

/* @limit is the next run's owner. Runs beyond the end of a broken native chain go at its root. */
static u32 find_owner(const struct merging *merging, u32 number, u32 limit)
{
	const struct runtime_frame *first =
		&merging->frames[merging->merge->runs.items[number].start];
	u32 owner = NO_OWNER;

	if (!merging->interpreter->facts.has_anchors)
		owner = owner_by_order(merging, number, limit);
	else if (first->key)
		owner = nearest_place(merging, limit, true);
	for (u32 i = limit; merging->interpreter->facts.has_anchors && owner == NO_OWNER && i--;) {
		if (holds_anchor(merging, i, first->position))
			owner = i;
	}
	if (owner == NO_OWNER)
		return merging->is_native_whole ? NO_OWNER : 0;
	if (owner && is_generated(merging->native[owner - 1]) &&
	    merging->interpreter->facts.language == LANGUAGE_PYTHON)
		owner--;
	return MIN(owner, limit);
}

/* Where the merged chain begins to differ. */
struct place {
	u32 run;
	u32 native;
	u32 frame;
};

static u32 end_of_run(const struct merging *merging, u32 number)
{
	const struct merge *merge = merging->merge;

	return number + 1 < merge->runs.count ? merge->runs.items[number + 1].start :
						merging->nr_frames;
}

/* Brings the runs up to date. Returns false if one has no owner. */
static bool find_runs(struct merging *merging, struct place *changed)
{
	struct merge *merge = merging->merge;
	u32 limit = merging->nr_native, former_end = merge->nr_frames, nr_old;

	changed->native = merging->same_native;
	while (merge->runs.count &&
	       merge->runs.items[merge->runs.count - 1].start >= merging->same_frames) {
		const struct run *gone = &merge->runs.items[--merge->runs.count];

		changed->native = MIN(changed->native, gone->owner);
		former_end = gone->start;
	}
	nr_old = merge->runs.count;
	for (u32 i = merging->same_frames; i < merging->nr_frames; i++) {
		if (!i || !merging->frames[i].key)
			*vector_push(&merge->runs) = (struct run){ i, NO_OWNER };
	}
	changed->run = merge->runs.count;
	for (u32 number = merge->runs.count; number--;) {
		struct run *run = &merge->runs.items[number];

		limit = find_owner(merging, number, limit);
		if (limit == NO_OWNER)
			return false;
		if (limit == run->owner && limit < merging->same_native)
			break;
		if (limit != run->owner || limit > merging->same_native) {
			changed->native = MIN(changed->native, MIN(limit, run->owner));
			changed->run = number;
		}
		run->owner = limit;
	}
	changed->frame = changed->run ? end_of_run(merging, changed->run - 1) : 0;
	/* The last of the old runs may have changed within. */
	if (changed->run && changed->run == nr_old &&
	    (changed->frame != former_end || former_end > merging->same_frames)) {
		changed->frame = MIN(MIN(changed->frame, former_end), merging->same_frames);
		changed->native = merge->runs.items[--changed->run].owner;
	}
	return true;
}

static u64 program_word(const struct merging *merging, u32 index)
{
	const struct runtime_frame *frame = &merging->frames[index];
	const struct program_function *function =
		frame->key ? runtimes_function(merging->runtimes, frame->key) : NULL;
	u32 line;

	if (!function) {
		/* Its description may come with a later sample. */
		if (frame->key)
			merging->merge->runtime = NULL;
		return frame->key ? MERGED_UNKNOWN : MERGED_NO_FRAME;
	}
	line = function_line(function, frame->position);
	if (line == LINE_OF_HIDDEN)
		return MERGED_NO_FRAME;
	if (index == merging->nr_frames - 1 && merging->merge->lacks_line)
		line = 0;
	return merged_word(merging->runtimes, function, line);
}

static u64 native_word(const struct merging *merging, u32 index, bool follows_run)
{
	const struct interpreter *facts = &merging->interpreter->facts;
	u64 word = merging->native[index];

	if (!merging->nr_frames)
		return merge_plain_word(merging->runtimes, word);
	if (is_interpreters(merging, index)) {
		word = is_tagged(word) ? word_in_interpreter(merging->interpreter, word) : word;
		return facts->fills_file || is_in_loop(merging, index) ? word | MERGED_BIT : word;
	}
	if (is_generated(word) && index && is_interpreters(merging, index - 1)) {
		if (facts->language == LANGUAGE_RUBY)
			return MERGED_YJIT_CODE;
		return follows_run ? MERGED_TRAMPOLINE : word;
	}
	return merge_plain_word(merging->runtimes, word);
}

/* A chain while it is written over. Apart from the chain, these can stay in registers. */
struct rewriting {
	u64 *words;
	u32 unchanged;
};

/* What comes out as it was need not be looked up again. */
static inline void store(struct rewriting *to, u32 index, u64 word)
{
	if (index < to->unchanged && to->words[index] != word)
		to->unchanged = index;
	to->words[index] = word;
}

static void interleave(const struct merging *merging, struct place at)
{
	u32 count = merging->nr_native + merging->nr_frames;
	struct merge *merge = merging->merge;
	struct user_chain *chain = &merge->chain;
	struct rewriting to;

	for (size_t i = at.native + at.frame; merge->nr_absent && i < chain->words.count; i++)
		merge->nr_absent -= chain->words.items[i] == MERGED_NO_FRAME;
	vector_reserve(&chain->words, count);
	to = (struct rewriting){ chain->words.items,
				 MIN(chain->unchanged, MIN(count, chain->words.count)) };
	for (;; at.run++) {
		bool is_last = at.run == merge->runs.count;
		u32 end = is_last ? merging->nr_native : merge->runs.items[at.run].owner;
		u32 after_run = at.run ? merge->runs.items[at.run - 1].owner : NO_OWNER;

		for (; at.native < end; at.native++)
			store(&to, at.native + at.frame,
			      native_word(merging, at.native, at.native == after_run));
		if (is_last)
			break;
		for (end = end_of_run(merging, at.run); at.frame < end; at.frame++) {
			u64 word = program_word(merging, at.frame);

			merge->nr_absent += word == MERGED_NO_FRAME;
			store(&to, at.native + at.frame, word);
		}
	}
	chain->unchanged = to.unchanged;
	chain->words.count = count;
}

/*
 * After a failed check, only the runs that were followed to their boundary are known to be right.
 */
static void take_frames(struct merging *merging, const struct merge_request *request)
{
	struct user_chain *runtime = request->runtime;
	struct merge *merge = merging->merge;
	/* YJIT's code stores the newest frame's position only when it calls out. */
	bool lacks_line = merging->interpreter->facts.language == LANGUAGE_RUBY &&
			  merging->nr_native &&
			  is_generated(merging->native[merging->nr_native - 1]);
	bool has_failed = request->runtime_end == STACKWELL_END_RUNTIME_CHANGING ||
			  request->runtime_end == STACKWELL_END_UNREADABLE;

	merging->frames = (const void *)runtime->words.items;
	merging->nr_frames = runtime->words.count / RUNTIME_FRAME_WORDS;
	if (merge->runtime == runtime && runtime->user == merge && merging->is_runtime_whole)
		merging->same_frames = MIN(runtime->unchanged / RUNTIME_FRAME_WORDS,
					   MIN(merge->nr_frames, merging->nr_frames) -
						   (merge->lacks_line || lacks_line));
	merge->lacks_line = lacks_line;
	for (; has_failed && merging->nr_frames && merging->frames->key; merging->nr_frames--)
		merging->frames++;
	runtime->unchanged = runtime->words.count;
	runtime->user = merge;
}

/* The native frames tell whether any are missing. A loop that is the leaf may be just starting. */
static u8 end_without_frames(const struct merging *merging, u8 end)
{
	const struct merge *merge = merging->merge;

	if (end <= STACKWELL_END_WHOLE)
		return merge->loops.count && merge->loops.items[0] != merging->nr_native - 1 ?
			       STACKWELL_END_RUNTIME_CHANGING :
			       STACKWELL_END_WHOLE;
	if (!merge->loops.count &&
	    (!merging->interpreter->facts.has_anchors || end == STACKWELL_END_RUNTIME_NOT_READY))
		return STACKWELL_END_WHOLE;
	return end;
}

/* Returns the end of the runtime's part. */
static u8 merge_frames(struct merging *merging, const struct merge_request *request)
{
	struct merge *merge = merging->merge;
	u8 end = request->runtime ? request->runtime_end : STACKWELL_END_RUNTIME_NOT_READY;
	struct place changed;

	/* Any run's owner may depend on that. */
	if (merge->was_native_whole != merging->is_native_whole)
		merge->runtime = NULL;
	merge->was_native_whole = merging->is_native_whole;
	if (request->runtime && request->runtime->words.count)
		take_frames(merging, request);
	/* Whether there are any decides how the native ones are marked. */
	if (!merging->nr_frames != !merge->nr_frames)
		merging->same_native = 0;
	merge->runtime = merging->is_runtime_whole && merging->nr_frames ? request->runtime : NULL;
	if (!find_runs(merging, &changed)) {
		merging->nr_frames = merge->runs.count = 0;
		merge->runtime = NULL;
		changed = (struct place){ 0 };
		end = STACKWELL_END_RUNTIME_CHANGING;
	} else if (!merging->nr_frames) {
		end = end_without_frames(merging, end);
	}
	interleave(merging, changed);
	merge->chain.nr_markers = request->native->nr_markers;
	merge->nr_frames = merging->nr_frames;
	return end;
}

static struct merged merge_or_expand(struct merging *merging, const struct merge_request *request)
{
	bool names_code = merging->interpreter->recipe->flags & STACKWELL_RECIPE_NAMES_CODE;
	struct merge *merge = merging->merge;
	u8 end;

	if (names_code != !!merge->ends.count) {
		merge->runtime = NULL;
		merging->same_native = merge->ends.count = merge->runs.count = 0;
		merge->chain.words.count = merge->chain.unchanged = merge->nr_absent =
			merge->nr_frames = 0;
	}
	if (names_code)
		return expand_chain(merge, merging->runtimes, request, merging->same_native);
	end = merge_frames(merging, request);
	return (struct merged){ &merge->chain,
				merging->nr_native - request->native->nr_markers +
					merging->nr_frames - merge->nr_absent,
				merging->is_native_whole ? end : request->native_end };
}

static void cut_to(struct merge *merge, u32 max_frames, struct merged *merged)
{
	const u64 *words = merge->chain.words.items;
	u32 first = merge->chain.words.count - merged->chain->words.count;

	for (; merged->depth > max_frames; first++)
		merged->depth -= words[first] != MERGED_NO_FRAME && !word_is_marker(words[first]);
	user_chain_set(&merge->cut, words + first, merge->chain.words.count - first);
	merged->chain = &merge->cut;
	merged->end = STACKWELL_END_MAX_STACK;
}

struct merged merge_chains(struct merge *merge, const struct runtimes *runtimes,
			   const struct merge_request *request)
{
	struct user_chain *native = request->native;
	struct merging merging = {
		.merge = merge,
		.runtimes = runtimes,
		.native = native->words.items,
		.nr_native = native->words.count,
		.same_native = MIN(native->unchanged, merge->nr_native),
		.is_native_whole = request->native_end == STACKWELL_END_WHOLE,
		.is_runtime_whole = request->runtime_end == STACKWELL_END_WHOLE,
	};
	struct merged merged = { native, native->words.count - native->nr_markers,
				 request->native_end };

	if (merge->generation != runtimes->generation) {
		merge->generation = runtimes->generation;
		merge->runtime = NULL;
		merging.same_native = 0;
	}
	scan_native(&merging, request->runtime ? runtimes->interpreters[request->recipe] : NULL);
	merge->nr_native = merging.nr_native;
	if (merging.interpreter) {
		if (merge->result == native)
			merging.same_native = 0;
		merged = merge_or_expand(&merging, request);
		native->unchanged = merging.nr_native;
		if (merged.depth > request->max_frames)
			cut_to(merge, request->max_frames, &merged);
	}
	/* The nodes that go with this merge were found for another chain. */
	if (merge->result != merged.chain)
		merged.chain->unchanged = 0;
	merge->result = merged.chain;
	return merged;
}
