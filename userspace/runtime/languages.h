/* SPDX-License-Identifier: GPL-2.0 */
/* What there is to know of each language's runtime. */
#ifndef RUNTIME_LANGUAGES_H
#define RUNTIME_LANGUAGES_H

#include "runtime/binary.h"
#include "runtime/function.h"

struct runtimes;

struct language_support {
	const char *file_name; /* how that of its runtime usually begins, after any "lib" */
	/* Only its runtime defines this, whose first letter is unlike the others'. */
	const char *symbol;
	/* Fills in the rest of @interpreter. Returns NULL with a refusal. */
	struct recipe *(*recipe)(struct interpreter *interpreter, struct binary *binary);
	/* Gives @function a name, or parts; or neither if too little of it could be read. */
	void (*function)(struct program_function *function,
			 const struct function_description *description,
			 const struct interpreter *interpreter);
	/* Called for a function with parts, once the sample's others are known. May be NULL. */
	void (*finish)(struct program_function *function, const struct runtimes *runtimes);
};

/* Those of LANGUAGE_NONE are NULL. */
extern const struct language_support languages[LANGUAGE_COUNT];

#endif
