/* SPDX-License-Identifier: GPL-2.0 */
/* V8, as node has it: the recipe for its frames, and the functions that the recipe describes. */
#ifndef RUNTIME_V8_H
#define RUNTIME_V8_H

#include "runtime/binary.h"
#include "runtime/function.h"

struct runtimes;

/* The low byte of an object's second word, after those of sites. */
enum v8_object {
	V8_FUNCTION = STACKWELL_SITE_INTERRUPTED + 1, /* a SharedFunctionInfo */
	V8_OPTIMIZED, /* a Code. Its parts are its function, and those inlined in it. */
	V8_BASELINE, /* a Code, with its function in the rest of the word */
	V8_TEXT, /* a Script, with the number of a stretch of its source. A part of functions. */
	V8_PATTERN, /* the string that a regular expression was compiled from */
};

#define V8_OBJECT_BITS STACKWELL_SITE_OFFSET_SHIFT
/* With V8_OPTIMIZED: its table of positions does not serve, so it is placed by its exits. */
#define V8_BY_EXITS (1 << V8_OBJECT_BITS)
#define V8_TEXT_BITS 16
#define V8_TEXT_LENGTH (1U << V8_TEXT_BITS)

/* A position in a function is 0, or one of these plus an offset. Its entry is at bytecode -1. */
#define V8_IN_BYTECODE 2
#define V8_IN_SOURCE (1U << STACKWELL_POSITION_BITS)

enum v8_field {
	V8_OBJECT,
	/* Each of these four has a string's length, and is followed by its pieces. */
	V8_NAME,
	V8_INFERRED_NAME,
	V8_FILE,
	V8_SOURCE,
	V8_NARROW_PIECE,
	V8_WIDE_PIECE,
	V8_START, /* in the source */
	V8_END,
	V8_LINES_BEFORE, /* the script's first */
	V8_POSITIONS,
	V8_INLININGS,
	V8_RELOCATIONS,
	V8_SAFEPOINTS,
	V8_BYTECODE,
};

/* Fills in the rest of @interpreter. Returns NULL with a refusal. */
struct recipe *v8_recipe(struct interpreter *interpreter, struct binary *binary);
void v8_function(struct program_function *function, const struct function_description *description,
		 const struct interpreter *interpreter);
void v8_finish(struct program_function *function, const struct runtimes *runtimes);

#endif
