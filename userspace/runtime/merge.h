/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Makes one chain of a thread's native frames and its runtime's, in time proportional to what has
 * changed in them. A run is the frames that one call of the interpreter's loop has under way. It
 * goes on the root side of that call's native frame, its owner, whose address keeps changing.
 */
#ifndef RUNTIME_MERGE_H
#define RUNTIME_MERGE_H

#include "device/ring_decoder.h"
#include "runtime/runtimes.h"

/*
 * In a merged chain the bit of runtimes has other meanings. With STACKWELL_FRAME_IN_FILE it marks
 * a frame of the interpreter's own. Alone, it comes with a function's number and a line with its
 * marks, or is one of those below.
 */
#define MERGED_BIT STACKWELL_FRAME_IN_RUNTIME
#define MERGED_NO_FRAME MERGED_BIT
#define MERGED_UNKNOWN (MERGED_BIT + 1) /* a function that has not been described */
#define MERGED_TRAMPOLINE (MERGED_BIT + 2) /* of python -X perf */
#define MERGED_YJIT_CODE (MERGED_BIT + 3)
#define MERGED_FUNCTION(word) ((u32)(((word)-MERGED_BIT) >> 32))
#define MERGED_LINE(word) ((u32)(word))

static inline bool word_is_programs(u64 word)
{
	return word >> 62 == 1;
}

/* Whether it is a file's id and an offset, with no mark of a runtime. */
static inline bool word_is_in_file(u64 word)
{
	return word >> 62 == 2;
}

static inline u64 merged_word(const struct runtimes *runtimes,
			      const struct program_function *function, u32 line)
{
	return MERGED_BIT | (u64)(function - runtimes->functions.items + 1) << 32 | line;
}

struct run {
	u32 start; /* in the runtime's frames, from the root */
	u32 owner; /* in the native words */
};

/* Goes with one native chain. All zeros is a new one. */
struct merge {
	struct user_chain chain;
	struct user_chain cut; /* the end of that, where it is too long */
	VECTOR(struct run) runs;
	VECTOR(u32) loops; /* the native words that lie in the interpreter's loop */
	const struct known_interpreter *interpreter; /* of the first word that has one, or NULL */
	u32 first_word; /* that one */
	u32 nr_native;
	u32 nr_frames; /* of the runtime's */
	u32 nr_absent; /* words in @chain that are MERGED_NO_FRAME */
	u32 generation;
	/* These four serve expand_chain(), and count in native words. */
	VECTOR(u32) ends; /* of what each has become in @chain */
	VECTOR(u32) doubts; /* frames that cannot be right */
	u32 first_unknown;
	u32 program_end; /* after the program's newest frame */
	bool was_expected; /* @interpreter is a request's, and may be no word's */
	bool was_native_whole;
	bool lacks_line; /* the newest of the runtime's frames */
	const struct user_chain *runtime; /* that it was last made from, or NULL to begin anew */
	struct user_chain *result;
};

struct merge_request {
	struct user_chain *native;
	struct user_chain *runtime; /* or NULL if its frames were not looked for */
	u32 recipe;
	u32 max_frames;
	u8 native_end;
	u8 runtime_end;
};

struct merged {
	struct user_chain *chain; /* the native one itself where there is no interpreter */
	u32 depth;
	u8 end;
};

struct merged merge_chains(struct merge *merge, const struct runtimes *runtimes,
			   const struct merge_request *request);
/* A native word as it would be if its file had no recipe. */
u64 merge_plain_word(const struct runtimes *runtimes, u64 word);

#endif
