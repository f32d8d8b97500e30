/* SPDX-License-Identifier: GPL-2.0 */
/* Tells whether a file is a language's runtime, and makes the recipe that reads its frames. */
#ifndef RUNTIME_INTERPRETER_H
#define RUNTIME_INTERPRETER_H

#include <libelf.h>
#include <stackwell/recipe.h>

#include "recording/model.h"

#define MAX_LOOP_PARTS 4
#define MAX_LITERALS 16

enum refusal {
	REFUSAL_NONE,
	REFUSAL_VERSION,
	REFUSAL_MACHINE,
	REFUSAL_C_LIBRARY,
	REFUSAL_BUILD, /* something that the recipe needs was not found in the file */
	REFUSAL_PRIVILEGE,
	REFUSAL_NO_ROOM,
};

/* Plain data, since a worker finds it. All zeros for any other file. */
struct interpreter {
	u8 language; /* enum language */
	u8 major;
	u8 minor;
	u8 refusal;
	bool has_anchors; /* otherwise runs are paired with loops by their order */
	bool fills_file; /* no program is linked into the file with it */
	/* The native function that runs the program's frames, in file offsets. */
	struct {
		u64 start;
		u64 size;
	} loop[MAX_LOOP_PARTS];
	/* Where some names lie in the file, since a process need not have their pages. */
	struct {
		u32 from_base;
		u32 which; /* from 1 */
	} literals[MAX_LITERALS];
	/* The size of each of V8's, by opcode: so many bytes, and operands whose width varies. */
	struct {
		u8 fixed : 4;
		u8 scaled : 4;
	} bytecodes[256];
};

/*
 * Returns the recipe, to be freed; or NULL, for another file or with a refusal. @elf is of @fd, or
 * NULL.
 */
struct recipe *interpreter_find(struct interpreter *interpreter, Elf *elf, int fd,
				const char *path);
/* Whether a file of that name most likely is one. */
bool interpreter_is_likely(const char *path);
/* Says why a file that was refused has only native frames. */
void interpreter_explain(const struct interpreter *interpreter, const char *path);

static inline bool interpreter_is_loop(const struct interpreter *interpreter, u64 offset)
{
	for (int i = 0; i < MAX_LOOP_PARTS && interpreter->loop[i].size; i++) {
		if (offset - interpreter->loop[i].start < interpreter->loop[i].size)
			return true;
	}
	return false;
}

#endif
