/* SPDX-License-Identifier: GPL-2.0 */
/* While viewing: what the files at hand say about one recorded object. Each is read on demand. */
#ifndef SYMBOLS_DEBUG_DEBUG_OBJECT_H
#define SYMBOLS_DEBUG_DEBUG_OBJECT_H

#include "elf/symbol_table.h"
#include "symbols/debug/dwarf_file.h"
#include "symbols/debug/locator.h"
#include "symbols/debug/source_index.h"

struct debug_object {
	struct locator *locator;
	char *path;
	struct located files;
	u64 nr_complaints; /* only the first is printed */
	bool is_refused;
	bool has_stext; /* only the kernel's image has */
	GElf_Sym stext;

	bool has_read_symbols;
	struct symbol_table symbols;

	bool has_read_dwarf;
	Dwarf *own;
	Dwarf *shared;
	Elf *shared_elf;
	struct source_index index;
};

void debug_object_init(struct debug_object *debug, struct locator *locator,
		       const struct object *object);

/* Here and below, addresses are the file's own. */
const struct symbol_table *debug_object_symbols(struct debug_object *debug);
bool debug_object_has_names(struct debug_object *debug);
/* As source_index_find(). */
void debug_object_source(struct debug_object *debug, u64 address, bool lines, bool inlines,
			 struct source_frames *frames);
/*
 * For a file with no build-id: whether it has the function @recorded at @address. If not, it is
 * another build, and says nothing from now on.
 */
bool debug_object_confirm(struct debug_object *debug, u64 address, const struct symbol *recorded);
/* For a file with the right build-id: whether it has another function there, with that effect. */
bool debug_object_contradicts(struct debug_object *debug, u64 address,
			      const struct symbol *recorded);

#endif
