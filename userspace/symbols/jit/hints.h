/* SPDX-License-Identifier: GPL-2.0 */
/* Notices runtimes that were started without the flags that name their functions. */
#ifndef SYMBOLS_JIT_HINTS_H
#define SYMBOLS_JIT_HINTS_H

#include "symbols/jit/process.h"

enum runtime_kind {
	RUNTIME_OTHER,
	RUNTIME_JVM,
	RUNTIME_NODE,
	RUNTIME_DOTNET,
	RUNTIME_COUNT
};

struct runtime {
	enum runtime_kind kind;
	int pid;
	bool lacks_frame_pointers;
	bool was_running; /* when it was looked at */
};

/* All zeros is an empty set. Each hint is given once, for the first process that needs it. */
struct hints {
	struct runtime unnamed[RUNTIME_COUNT];
	struct runtime stale_map;
	struct runtime no_frame_pointers;
	/* A runtime that has a recipe needs no flags. */
	bool has_recipe[RUNTIME_COUNT];
	bool lacks_recipe[RUNTIME_COUNT];
	enum runtime_kind last_library; /* of the files sampled so far */
	int sampled_in[RUNTIME_COUNT]; /* a process that has had a file of each kind */
};

struct runtime runtime_identify(int pid);
void hints_add_file(struct hints *hints, const char *path, int pid);
void hints_add_process(struct hints *hints, const struct runtime *runtime, enum jit_naming naming);
void hints_print(const struct hints *hints);

#endif
