/* SPDX-License-Identifier: GPL-2.0 */
/* While viewing: finds the files that have more to say about a recorded object. */
#ifndef SYMBOLS_DEBUG_LOCATOR_H
#define SYMBOLS_DEBUG_LOCATOR_H

#include "symbols/debug/debuginfod.h"
#include "symbols/debug/resolver.h"

struct indexed_file {
	struct build_id id;
	char *path;
};

/* All zeros but for @options is ready for use. */
struct locator {
	const struct resolver_options *options;
	VECTOR(struct indexed_file) index; /* of the debug directories, whatever the files' names */
	bool is_indexed;
};

/* Each is mapped, or NULL. The caller ends them. */
struct located {
	Elf *program;
	Elf *debug;
	char *program_path; /* where it is known; free it */
	char *debug_path; /* of whichever has the debug information, where it is known; free it */
};

/* Only files with the object's build-id are taken. With none, the caller must check them. */
struct located locator_find(struct locator *locator, const struct object *object);
/* The file with the id @id that dwz made, and that @debug_path refers to as @name. Or NULL. */
Elf *locator_find_shared(struct locator *locator, const char *debug_path, const char *name,
			 const struct build_id *id);

#endif
