/* SPDX-License-Identifier: GPL-2.0 */
/* CPython: the recipe for its frames, and the functions that the recipe describes. */
#ifndef RUNTIME_PYTHON_H
#define RUNTIME_PYTHON_H

#include "runtime/binary.h"
#include "runtime/function.h"

/* A position is the byte offset of an instruction plus this. Before the first, it is less. */
#define PYTHON_POSITION_BIAS 2

/* A string's tag is followed by that of its characters' width. */
enum python_field {
	PYTHON_NAME,
	PYTHON_FILE = PYTHON_NAME + 2,
	PYTHON_LINE_TABLE = PYTHON_FILE + 2,
	PYTHON_FIRST_LINE,
};

/* Fills in the rest of @interpreter. Returns NULL with a refusal. */
struct recipe *python_recipe(struct interpreter *interpreter, struct binary *binary);
void python_function(struct program_function *function,
		     const struct function_description *description,
		     const struct interpreter *interpreter);

#endif
