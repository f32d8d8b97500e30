/* SPDX-License-Identifier: GPL-2.0 */
/* The walk of a user stack: steps until the root, a limit, or a frame that a memo vouches for. */
#ifndef STACKWELL_WALK_H
#define STACKWELL_WALK_H

#include <stackwell/code_step.h>
#include <stackwell/fast_steps.h>

/*
 * Frames near the leaf change most, so the gap between checkpoints grows with the distance from it.
 * A walk then passes at most half as many frames again as have changed.
 */
#define FIRST_CHECKPOINT 2
#define DENSE_CHECKPOINTS 16
#define CHECKPOINT_STRIDE 512

#define STALE_FRAME_BYTES (16U << 10)

static inline u32 checkpoints_for_frames(u32 frames)
{
	return DENSE_CHECKPOINTS + frames / CHECKPOINT_STRIDE + 1;
}

/* What becomes a checkpoint once the walk has ended, and its distance from the root is known. */
struct passed_frame {
	struct frame frame;
	u32 words_before;
	u32 cells_before;
	u32 markers_before;
};

struct walk {
	struct unwinder unwinder;
	const struct memo *memo; /* or NULL */
	struct thread_runtime *runtime; /* for RULE_BY_RECIPE */
	u32 max_frames;
	u32 max_markers;
	u32 max_steps; /* this and the next bound a walk under a lock */
	u32 max_checked_cells;
	u64 *words; /* with room for max_frames + max_markers */
	struct passed_frame *checkpoints;
	u32 max_checkpoints;

	/* The result: the words, from the leaf, go on with the memo's from @joined, if set. */
	u32 nr_words;
	u32 nr_markers;
	u32 nr_checkpoints;
	const struct checkpoint *joined;
	struct frame stuck_at; /* the last word's, with TABLE_NOT_READY */
	u8 end;
	bool repeatable; /* the log holds all that the result depends on */
	bool is_scattered; /* its cells are a runtime's, so a memo lists no runs of them */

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

/* Drops the candidates whose callers have changed. Returns whether any is left. */
static inline bool walk_check_candidates(struct walk *walk)
{
	const struct checkpoint *checkpoints = walk->memo->checkpoints;

	if (!walk->checked) {
		u32 cells = checkpoints[walk->candidates - 1].cells;

		if (cells > walk->max_checked_cells ||
		    (walk->memo->is_scattered && !runtime_names_code(walk->runtime)) ||
		    !env_memo_code_holds(walk->unwinder.memory.env, &cells)) {
			walk->candidates = 0;
			return false;
		}
		walk->checked = true;
		walk->unchanged_cells =
			walk->memo->is_scattered ?
				identities_check_stack_memo(walk->runtime->identities, walk->memo,
							    walk->unwinder.memory.env, cells) :
				memo_check(walk->memo, &walk->unwinder.memory, cells);
	}
	while (walk->candidates && checkpoints[walk->candidates - 1].cells > walk->unchanged_cells)
		walk->candidates--;
	return walk->candidates;
}

/* Tries the memo at @frame, which comes after @nr_words words. */
OUT_OF_LINE bool walk_join(struct walk *walk, const struct frame *frame, u32 nr_words)
{
	const struct checkpoint *checkpoint;

	while (walk_next_join(walk) < frame->sp)
		walk->candidates--;
	if (walk_next_join(walk) != frame->sp || !walk->candidates)
		return false;
	checkpoint = &walk->memo->checkpoints[walk->candidates - 1];
	if (!frames_are_equal(&checkpoint->frame, frame)) {
		walk->candidates--;
		return false;
	}
	/* A chain that a limit cuts is not the remembered one. */
	if (walk->nr_markers + checkpoint->markers > walk->max_markers ||
	    nr_words - walk->nr_markers + checkpoint->words - checkpoint->markers >
		    walk->max_frames) {
		walk->candidates = 0;
		return false;
	}
	if (walk_check_candidates(walk) && checkpoint->cells <= walk->unchanged_cells)
		walk->joined = checkpoint;
	return walk->joined;
}

/*
 * For a walk that could not go on: a checkpoint with unchanged callers that it would all but surely
 * have joined at, or NULL. The nearest can be a stale frame in another's unused buffer, or differ
 * in a register. One that is far beyond, with both registers restored on the way, is neither.
 */
static inline const struct checkpoint *walk_foresee_join(struct walk *walk)
{
	const struct frame *nearest;

	if (!walk->candidates || !walk_check_candidates(walk))
		return NULL;
	nearest = &walk->memo->checkpoints[walk->candidates - 1].frame;
	for (u32 i = walk->candidates - 1; i--;) {
		const struct frame *frame = &walk->memo->checkpoints[i].frame;

		if (frame->sp >= nearest->sp + STALE_FRAME_BYTES && frame->fp != nearest->fp &&
		    (frame->flags == FRAME_KNOWS_FP ||
		     (frame->flags == (FRAME_KNOWS_FP | FRAME_KNOWS_AUX) &&
		      frame->aux != nearest->aux)))
			return &walk->memo->checkpoints[i];
	}
	return NULL;
}

/*
 * Makes a checkpoint of @frame, which comes after @nr_words words. Returns after how many the next
 * is due.
 */
HOT_INLINE u32 walk_checkpoint(struct walk *walk, const struct frame *frame, u32 nr_words)
{
	struct memory *memory = &walk->unwinder.memory;
	struct passed_frame *passed;

	if (frame->flags & FRAME_INTERRUPTED)
		return nr_words + 1;
	if (walk->nr_checkpoints == walk->max_checkpoints) {
		walk->repeatable = false;
		return ~0U;
	}
	passed = &walk->checkpoints[walk->nr_checkpoints++];
	passed->frame = *frame;
	passed->words_before = nr_words;
	passed->cells_before = memory_nr_logged(memory);
	passed->markers_before = walk->nr_markers;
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

/* For a frame whose code has no rule. */
static inline int end_for_code(const struct code *code)
{
	switch (code->state) {
	case CODE_UNPROVED:
		return STACKWELL_END_MAPPINGS_BUSY;
	case CODE_UNMAPPED:
		return STACKWELL_END_BAD_ADDRESS;
	case CODE_RETURN_PROBE:
		return STACKWELL_END_RETURN_PROBE;
	default:
		return STACKWELL_END_TABLE_NOT_READY;
	}
}

HOT_INLINE bool code_is_known(const struct code *code)
{
	return code->state == CODE_HAS_RULE || code->state == CODE_LACKS_TABLE;
}

/*
 * The step for RULE_BY_RECIPE, from the frame whose word is the last of walk->nr_words. It goes on
 * through further such frames, while there are fewer words than @stop and no join is due.
 */
OUT_OF_LINE int walk_by_recipe(const struct isa *isa, struct walk *walk, struct frame *frame,
			       u32 stop, u64 next_join)
{
	struct thread_runtime *runtime = walk->runtime;

	if (runtime_names_code(runtime)) {
		walk->is_scattered = true;
		runtime->identities->clock += runtime->checkpoints_passed != walk->nr_checkpoints;
		runtime->checkpoints_passed = walk->nr_checkpoints;
	}
	for (;;) {
		int result = code_step(isa, runtime, &walk->unwinder, frame,
				       &walk->words[walk->nr_words - 1], &walk->repeatable);
		const struct code *code;

		if (result != WALK_GOES_ON || walk->nr_words >= stop || frame->sp >= next_join ||
		    frame->flags & FRAME_INTERRUPTED)
			return result;
		code = env_code(walk->unwinder.memory.env, frame_code_address(isa, frame) - 1);
		if (code->state != CODE_HAS_RULE || code->rule.kind != RULE_BY_RECIPE ||
		    code->wants_sp)
			return result;
		walk->words[walk->nr_words++] = code->word + 1;
	}
}

HOT_INLINE int walk_frames(const struct isa *isa, struct walk *walk, struct frame frame, u32 *count)
{
	struct unwinder *unwinder = &walk->unwinder;
	struct walk_env *env = unwinder->memory.env;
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
		code = env_code(env, frame_code_address(isa, &frame) - is_return);
		/* The sampled address is a fact wherever it is. Others must be known to be code. */
		if (unlikely(!code_is_known(code)) && *count) {
			if (code->state != CODE_RETURN_PROBE || !is_return)
				return end_for_code(code);
			walk->repeatable = false;
			frame.pc = env_displaced_return(env, frame.sp);
			if (!frame.pc)
				return STACKWELL_END_RETURN_PROBE;
			code = env_code(env, frame_code_address(isa, &frame) - 1);
			if (!code_is_known(code))
				return end_for_code(code);
		}
		if (unlikely(*count >= limit))
			return *count - walk->nr_markers == walk->max_frames ?
				       STACKWELL_END_MAX_STACK :
				       STACKWELL_END_UNDER_LOCK;
		walk->words[(*count)++] = code->word + is_return;
		if (unlikely(code->wants_sp))
			walk->words[*count - 1] |= STACKWELL_RUNTIME_SP(frame.sp);

		if (unlikely(code->state != CODE_HAS_RULE)) {
			walk->stuck_at = frame;
			return end_for_code(code);
		}
		if (unlikely(code->rule.kind == STACKWELL_RULE_SIGNAL ||
			     code->rule.kind == STACKWELL_RULE_RESUME)) {
			if (walk_signal_repeats(walk, frame.sp, &kept_sp))
				return STACKWELL_END_BAD_FRAME;
			if (walk->nr_markers == walk->max_markers)
				return STACKWELL_END_MAX_CONTEXTS;
			walk->words[(*count)++] = STACKWELL_MARKER_SIGNAL;
			walk->nr_markers++;
			limit++;
		}
		/* A memo places frames by its cells, and such a step may read none. */
		if (unlikely(code->rule.saved[STACKWELL_TRACKED_RA] ==
			     STACKWELL_SAVED_IN_REGISTER) &&
		    is_return)
			walk->repeatable = false;
		if (unlikely(code->rule.kind == STACKWELL_RULE_KEPT_REGISTER))
			walk->repeatable = false; /* no cell holds that register */
		result = step(isa, unwinder, &frame, &code->rule, code->null_is_root);
		if (likely(result == WALK_GOES_ON))
			continue;
		if (code->rule.kind == RULE_BY_RECIPE && runtime_steps_code(walk->runtime)) {
			walk->nr_words = *count;
			result = walk_by_recipe(isa, walk, &frame,
						next_checkpoint < limit ? next_checkpoint : limit,
						next_join);
			*count = walk->nr_words;
		}
		if (result != WALK_GOES_ON)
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
	case STACKWELL_END_ON_HEAP:
		return true;
	case STACKWELL_END_BAD_FRAME:
		/* Where a circle of signal frames is noticed depends on where the walk began. */
		return !walk->nr_markers;
	default:
		return false;
	}
}

/* As walk_run(), from a @frame that comes after @count words which are there already. */
HOT_INLINE void walk_run_from(const struct isa *isa, struct walk *walk, struct frame frame,
			      u32 count)
{
	walk->nr_markers = 0;
	walk->nr_checkpoints = 0;
	walk->joined = NULL;
	walk->repeatable = true;
	walk->is_scattered = false;
	walk->checked = false;
	walk->candidates = walk->memo ? walk->memo->count.checkpoints : 0;
	walk->end = walk_frames(isa, walk, frame, &count);
	walk->nr_words = count;
	if (walk->unwinder.memory.log_overflowed || !end_is_repeatable(walk))
		walk->repeatable = false;
}

/* The caller has set everything above the result. Changes the registers, but not the memo. */
HOT_INLINE void walk_run(const struct isa *isa, struct walk *walk)
{
	walk_run_from(isa, walk, frame_from_registers(isa, walk->unwinder.registers), 0);
}

#endif
