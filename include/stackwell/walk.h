/* SPDX-License-Identifier: GPL-2.0 */
/* The walk of a user stack: steps until the root, a limit, or a frame that a memo vouches for. */
#ifndef STACKWELL_WALK_H
#define STACKWELL_WALK_H

#include <stackwell/memo.h>
#include <stackwell/fast_steps.h>

/* Rule kinds that only a host gives. */
enum {
	CODE_NO_TABLE = STACKWELL_RULE_COUNT, /* yet */
	CODE_UNKNOWN_MAPPING, /* the host's idea of the mappings is out of date */
	CODE_UNMAPPED,
	CODE_RETURN_PROBE, /* the address, or the one after it, is in the kernel's trampoline */
};

/* What is at @address. The result is valid until the next call. */
static inline const struct code *env_code(struct walk_env *env, u64 address);
/* The return address that a probe displaced from the frame whose CFA is @cfa, or 0. */
static u64 env_displaced_return(struct walk_env *env, u64 cfa);
/* Whether all the code that the memo's walk passed through is still mapped as it was. */
static bool env_memo_code_holds(struct walk_env *env);

/* As memo_check(), which a host may have a faster way to do. */
static u32 env_memo_check(const struct memo *memo, struct memory *memory, u32 count);

/* A program can put anything in its program counter, but must not make it look like a file. */
static inline u64 frame_word_of_address(u64 address)
{
	return address < STACKWELL_FRAME_IN_FILE / 2 ? address : 0;
}

static inline u64 frame_word_in_file(u32 file, u64 offset)
{
	return STACKWELL_FRAME_IN_FILE | (u64)file << STACKWELL_FRAME_OFFSET_BITS | offset;
}

/*
 * Frames near the leaf change most, so the gap between checkpoints grows with the distance from it.
 * A walk then passes at most half as many frames again as have changed.
 */
#define FIRST_CHECKPOINT 2
#define DENSE_CHECKPOINTS 16
#define CHECKPOINT_STRIDE 512

static inline u32 checkpoints_for_frames(u32 frames)
{
	return DENSE_CHECKPOINTS + frames / CHECKPOINT_STRIDE + 1;
}

struct walk {
	struct unwinder unwinder;
	const struct memo *memo; /* or NULL */
	u32 max_frames;
	u32 max_markers;
	u32 max_steps; /* past these two, the walk ends for its budget */
	u32 max_checked_cells;
	u64 *words; /* with room for max_frames + max_markers */
	struct checkpoint *checkpoints;
	u32 max_checkpoints;

	/* The result: the words, from the leaf, go on with the memo's from @joined, if set. */
	u32 nr_words;
	u32 nr_markers;
	u32 nr_checkpoints;
	const struct checkpoint *joined;
	u8 end;
	bool repeatable; /* the log holds all that the result depends on */

	u32 candidates; /* how many of the memo's checkpoints are still ahead */
	u32 unchanged_cells;
	bool checked;
};

static inline bool frames_are_equal(const struct frame *a, const struct frame *b)
{
	return a->pc == b->pc && a->sp == b->sp && a->fp == b->fp && a->aux == b->aux &&
	       a->flags == b->flags;
}

static inline u64 walk_next_join(const struct walk *walk)
{
	return walk->candidates ? walk->memo->checkpoints[walk->candidates - 1].frame.sp : ~0ULL;
}

/* Tries the memo at @frame, which comes after @nr_words words. */
OUT_OF_LINE bool walk_join(struct walk *walk, const struct frame *frame, u32 nr_words)
{
	const struct checkpoint *checkpoint;

	while (walk_next_join(walk) < frame->sp)
		walk->candidates--;
	if (walk_next_join(walk) != frame->sp || !walk->candidates)
		return false;
	checkpoint = &walk->memo->checkpoints[--walk->candidates];
	if (!frames_are_equal(&checkpoint->frame, frame))
		return false;

	/* A chain that a limit cuts is not the remembered one. */
	if (walk->nr_markers + checkpoint->markers > walk->max_markers ||
	    nr_words - walk->nr_markers + checkpoint->words - checkpoint->markers >
		    walk->max_frames ||
	    checkpoint->cells > walk->max_checked_cells) {
		walk->candidates = 0;
		return false;
	}
	if (!walk->checked) {
		if (!env_memo_code_holds(walk->unwinder.memory.env)) {
			walk->candidates = 0;
			return false;
		}
		walk->checked = true;
		walk->unchanged_cells =
			env_memo_check(walk->memo, &walk->unwinder.memory, checkpoint->cells);
	}
	if (checkpoint->cells > walk->unchanged_cells) {
		while (walk->candidates &&
		       walk->memo->checkpoints[walk->candidates - 1].cells > walk->unchanged_cells)
			walk->candidates--;
		return false;
	}
	walk->joined = checkpoint;
	return true;
}

/* Marks @frame, which comes after @nr_words words. Returns after how many the next is due. */
HOT_INLINE u32 walk_checkpoint(struct walk *walk, const struct frame *frame, u32 nr_words)
{
	struct memory *memory = &walk->unwinder.memory;
	struct checkpoint *checkpoint;

	if (frame->flags & FRAME_INTERRUPTED)
		return nr_words + 1;
	if (walk->nr_checkpoints == walk->max_checkpoints) {
		walk->repeatable = false;
		return ~0U;
	}
	checkpoint = &walk->checkpoints[walk->nr_checkpoints++];
	checkpoint->frame = *frame;
	checkpoint->words = nr_words;
	checkpoint->cells = memory_nr_logged(memory);
	checkpoint->markers = walk->nr_markers;
	/* A cell that the frames on both sides of the checkpoint read has to be logged for each. */
	memory->cell_address = NO_ADDRESS;
	return nr_words + (nr_words < 2 * CHECKPOINT_STRIDE ? nr_words / 2 + 2 : CHECKPOINT_STRIDE);
}

/*
 * Forged signal frames could lead in a circle, since each may go anywhere. Brent's method finds
 * that by keeping the place of every one whose number is a power of two.
 */
HOT_INLINE bool walk_signal_repeats(const struct walk *walk, u64 sp, u64 *kept_sp)
{
	if (walk->nr_markers && sp == *kept_sp)
		return true;
	if (!(walk->nr_markers & (walk->nr_markers + 1)))
		*kept_sp = sp;
	return false;
}

static inline int end_for_code(const struct code *code)
{
	if (code->rule.kind == CODE_RETURN_PROBE)
		return STACKWELL_END_RETURN_PROBE;
	return code->rule.kind == CODE_UNMAPPED ? STACKWELL_END_BAD_ADDRESS :
						  STACKWELL_END_TABLE_NOT_READY;
}

HOT_INLINE int walk_frames(const struct isa *isa, struct walk *walk, u32 *count)
{
	struct unwinder *unwinder = &walk->unwinder;
	struct walk_env *env = unwinder->memory.env;
	struct frame frame = frame_from_registers(isa, unwinder->registers);
	u32 limit = walk->max_frames < walk->max_steps ? walk->max_frames : walk->max_steps;
	u64 next_join = walk_next_join(walk), kept_sp = 0;
	u32 next_checkpoint = FIRST_CHECKPOINT;

	for (;;) {
		const struct code *code;
		u64 is_return;
		int result;

		if (unlikely(frame.sp >= next_join)) {
			if (walk_join(walk, &frame, *count))
				return walk->memo->end;
			next_join = walk_next_join(walk);
		}
		if (unlikely(*count >= next_checkpoint))
			next_checkpoint = walk_checkpoint(walk, &frame, *count);
		if (fast_steps_may_start(isa, unwinder, &frame) && likely(*count < limit)) {
			u32 stop = next_checkpoint < limit ? next_checkpoint : limit,
			    before = *count;

			*count += fast_steps(&unwinder->memory, &frame, walk->words + *count,
					     stop - *count, next_join);
			if (*count == stop || (*count > before && frame.sp >= next_join))
				continue;
		}

		is_return = !(frame.flags & FRAME_INTERRUPTED);
		code = env_code(env, frame.pc - is_return);
		/* The sampled address is a fact wherever it is. Others must be known to be code. */
		if (unlikely(code->rule.kind > CODE_NO_TABLE) && *count) {
			if (code->rule.kind != CODE_RETURN_PROBE || !is_return)
				return end_for_code(code);
			walk->repeatable = false;
			frame.pc = env_displaced_return(env, frame.sp);
			if (!frame.pc)
				return STACKWELL_END_RETURN_PROBE;
			code = env_code(env, frame.pc - 1);
			if (code->rule.kind > CODE_NO_TABLE)
				return end_for_code(code);
		}
		if (unlikely(*count >= limit))
			return *count - walk->nr_markers == walk->max_frames ?
				       STACKWELL_END_MAX_STACK :
				       STACKWELL_END_BUDGET;
		walk->words[(*count)++] = code->word + is_return;

		if (unlikely(code->rule.kind >= CODE_NO_TABLE))
			return end_for_code(code);
		if (unlikely(code->rule.kind == STACKWELL_RULE_SIGNAL)) {
			if (walk_signal_repeats(walk, frame.sp, &kept_sp))
				return STACKWELL_END_BAD_FRAME;
			if (walk->nr_markers == walk->max_markers)
				return STACKWELL_END_MAX_CONTEXTS;
			walk->words[(*count)++] = STACKWELL_MARKER_SIGNAL;
			walk->nr_markers++;
			limit++;
		}
		result = step(isa, unwinder, &frame, &code->rule, code->in_file);
		if (unlikely(result != WALK_GOES_ON))
			return result;
	}
}

/* Whether the same frames over the same cells would end in the same way another time. */
static inline bool end_is_repeatable(const struct walk *walk)
{
	switch (walk->end) {
	case STACKWELL_END_WHOLE:
	case STACKWELL_END_NO_UNWIND_INFO:
	case STACKWELL_END_UNSUPPORTED_RULE:
	case STACKWELL_END_UNKNOWN_REGISTER:
		return true;
	case STACKWELL_END_BAD_FRAME:
		/* Where a circle of signal frames is noticed depends on where the walk began. */
		return !walk->nr_markers;
	default:
		return false;
	}
}

/* The caller has set everything above the result. Changes the registers, but not the memo. */
HOT_INLINE void walk_run(const struct isa *isa, struct walk *walk)
{
	u32 count = 0;

	walk->nr_markers = 0;
	walk->nr_checkpoints = 0;
	walk->joined = NULL;
	walk->repeatable = true;
	walk->checked = false;
	walk->candidates = walk->memo ? walk->memo->count.checkpoints : 0;
	walk->end = walk_frames(isa, walk, &count);
	walk->nr_words = count;
	if (walk->unwinder.memory.log_overflowed || !end_is_repeatable(walk))
		walk->repeatable = false;
}

#endif
