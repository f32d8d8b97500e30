/* SPDX-License-Identifier: GPL-2.0 */
/* The interpreters that have recipes, and the functions that those have described. */
#ifndef RUNTIME_RUNTIMES_H
#define RUNTIME_RUNTIMES_H

#include <stackwell/recipe.h>
#include <stackwell/words.h>

#include "base/map.h"
#include "runtime/function.h"
#include "runtime/interpreter.h"

struct known_interpreter {
	struct interpreter facts;
	u32 file;
	struct recipe *recipe;
};

/* All zeros is an empty set. */
struct runtimes {
	struct known_interpreter *interpreters[STACKWELL_RECIPE_NUMBERS]; /* by recipe number */
	struct map by_file; /* to one more than that */
	VECTOR(struct program_function) functions; /* numbered from 1 */
	struct map by_key; /* as much of it as a described frame has */
	u32 generation; /* changes with the interpreters, and with the functions' numbers */
	u32 sweeps;
};

/* Takes over @recipe and gives it a number; or returns false if there is none left. */
bool runtimes_add(struct runtimes *runtimes, u32 file, const struct interpreter *facts,
		  struct recipe *recipe);
/* @file need not have one. */
void runtimes_remove(struct runtimes *runtimes, u32 file);

static inline const struct known_interpreter *runtimes_of_file(const struct runtimes *runtimes,
							       u32 file)
{
	u32 number = map_get(&runtimes->by_file, file, 0);

	return number ? runtimes->interpreters[number - 1] : NULL;
}

/* The object of a described frame, or NULL. */
static inline struct program_function *runtimes_described(const struct runtimes *runtimes, u64 word)
{
	u32 number = map_get(&runtimes->by_key, word & -DESCRIBED_POSITIONS, 0);
	struct program_function *function = number ? &runtimes->functions.items[number - 1] : NULL;

	return function && function->key ? function : NULL;
}

static inline struct program_function *runtimes_function(const struct runtimes *runtimes, u64 key)
{
	struct program_function *function =
		runtimes_described(runtimes, frame_word_described(key, 0));

	return function && function->key == key ? function : NULL;
}

/* Takes in the objects among the segments from @first to @end, which the recipe @number made. */
void runtimes_describe(struct runtimes *runtimes, u32 number, const u8 *first, const u8 *end);
/* Call whenever the module sweeps. Forgets the functions that it no longer refers to. */
void runtimes_sweep(struct runtimes *runtimes);

#endif
