/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Linkers and compilers fold functions whose code is the same into one. No file says where they
 * have, so that is told from aliases by the symbols' names and kinds.
 */
#ifndef SYMBOLS_FOLDING_H
#define SYMBOLS_FOLDING_H

#include "elf/file.h"
#include "elf/symbol_table.h"

/* A folded function is recorded as "apples [or pears]", or "apples [or pears and others]". */
#define FOLDED_WITH " [or "
#define FOLDED_WITH_MORE " and others]"
#define MAX_COMPARED_SYMBOLS 32

struct folded_symbol {
	const char *name;
	enum standing standing;
};

/* Whether @elf, which may be NULL, was made by a linker that can fold. GNU ld cannot. */
bool linker_can_fold(Elf *elf);
/*
 * Of @count functions' symbols at one address, the first of which names it: what to add to that
 * name, to be freed. NULL if the others are its aliases.
 */
char *folded_suffix(const struct folded_symbol *symbols, size_t count, bool by_linker);
/* As demangle(), for a recorded name that may have such a suffix. */
char *demangle_folded(const char *name);

#endif
