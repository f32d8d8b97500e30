// SPDX-License-Identifier: GPL-2.0
#include "runtime/interpreter.h"

#include "base/message.h"
#include "base/text.h"
#include "runtime/languages.h"

/* No other C library has been tried, and where a thread keeps its data is that library's affair. */
static bool needs_musl(const struct binary *binary)
{
	const struct symbol_section *dynamic = &binary->tables[0];

	return dynamic->count &&
	       memmem(dynamic->strings, dynamic->strings_size, "libc.musl-", strlen("libc.musl-"));
}

static struct recipe *make_recipe(struct interpreter *interpreter, struct binary *binary)
{
	if ((binary->machine != EM_X86_64 && binary->machine != EM_AARCH64) ||
	    gelf_getclass(binary->elf) != ELFCLASS64 || elf_file_is_big_endian(binary->elf))
		interpreter->refusal = REFUSAL_MACHINE;
	else if (needs_musl(binary))
		interpreter->refusal = REFUSAL_C_LIBRARY;
	else
		return languages[interpreter->language].recipe(interpreter, binary);
	return NULL;
}

struct recipe *interpreter_find(struct interpreter *interpreter, Elf *elf, int fd, const char *path)
{
	struct recipe *recipe = NULL;
	struct binary binary;

	*interpreter = (struct interpreter){ 0 };
	if (!binary_open(&binary, elf, fd))
		return NULL;
	interpreter->language = binary_language(&binary);
	if (interpreter->language) {
		interpreter->fills_file = interpreter_is_likely(path);
		recipe = make_recipe(interpreter, &binary);
	}
	binary_close(&binary);
	return recipe;
}

bool interpreter_is_likely(const char *path)
{
	const char *name = basename(path);

	name += starts_with(name, "lib") ? strlen("lib") : 0;
	for (int language = LANGUAGE_NONE + 1; language < LANGUAGE_COUNT; language++) {
		if (languages[language].file_name &&
		    starts_with(name, languages[language].file_name))
			return true;
	}
	return false;
}

void interpreter_explain(const struct interpreter *interpreter, const char *path)
{
	static const char *const reasons[] = {
		[REFUSAL_VERSION] = "its version is not known to this Stackwell",
		[REFUSAL_MACHINE] = "those are read only on x86-64 and arm64",
		[REFUSAL_C_LIBRARY] = "those are read only with glibc",
		[REFUSAL_BUILD] = "it was built in a way that is not known to this Stackwell",
		[REFUSAL_PRIVILEGE] = "reading those needs CAP_SYS_PTRACE",
		[REFUSAL_NO_ROOM] = "the module has no room for its recipe; raise --table-memory",
	};
	AUTO_FREE char *version =
		!interpreter->major ? xstrdup("") :
		interpreter->language == LANGUAGE_JAVA ?
				      xasprintf(" %u", interpreter->major) :
				      xasprintf(" %u.%u", interpreter->major, interpreter->minor);

	note("  %s%s (%s) has its native frames, but not the program's: %s",
	     language_name(interpreter->language), version, path, reasons[interpreter->refusal]);
}
