/* SPDX-License-Identifier: GPL-2.0 */
/* The recipes of a traced process's files. */
#ifndef READER_UNWIND_TRACEE_RUNTIMES_H
#define READER_UNWIND_TRACEE_RUNTIMES_H

#include "elf/file.h"
#include "reader/unwind/tracee.h"
#include "runtime/runtimes.h"

static struct runtimes runtimes;

static const struct recipe *tracee_recipe(void *context, u32 file)
{
	static u32 nr_examined;
	const struct tracee *tracee = context;
	const struct known_interpreter *known;

	while (nr_examined < tracee->files.count) {
		const char *path = tracee->files.items[nr_examined++].path;
		AUTO_CLOSE int fd = open(path, O_RDONLY);
		struct interpreter facts;
		Elf *elf = elf_file_begin(fd);
		struct recipe *recipe = interpreter_find(&facts, elf, fd, path);

		elf_end(elf);
		if (facts.refusal)
			interpreter_explain(&facts, path);
		if (recipe &&
		    !(recipe_is_valid(recipe) && recipe->nr_ops <= STACKWELL_MAX_RECIPE_OPS &&
		      runtimes_add(&runtimes, nr_examined, &facts, recipe)))
			errx(2, "the module would refuse the recipe of %s", path);
	}
	known = runtimes_of_file(&runtimes, file);
	return known ? known->recipe : NULL;
}

#endif
