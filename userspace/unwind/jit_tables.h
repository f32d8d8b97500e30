/* SPDX-License-Identifier: GPL-2.0 */
/* Tables for generated code, from the call frame information that its runtime has written. */
#ifndef UNWIND_JIT_TABLES_H
#define UNWIND_JIT_TABLES_H

#include <stackwell/table.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/map.h"

/* Code that was put in place at @time, or at a time that is not known if that is 0. */
struct jit_load {
	u64 start;
	u64 size;
	u64 time;
};

/*
 * Adds @load to @compiled, with the tables of the .eh_frame @entries, which may be empty. Returns
 * whether those describe a function that keeps no frame pointer.
 */
bool jit_tables_compile(struct buffer *compiled, unsigned int isa, const struct jit_load *load,
			struct cursor entries);

/* Those of one process. All zeros is an empty set. */
struct jit_tables {
	struct buffer compiled;
	VECTOR(struct jit_link) links;
	struct map latest_by_page; /* to 1 + an index of @links */
	bool is_full; /* and so knows nothing */
};

/* Takes in all that jit_tables_compile() has put in @compiled. */
void jit_tables_add(struct jit_tables *tables, const struct buffer *compiled);
/* The rule that @address had at @time, valid until more are added; or NULL. */
const struct stackwell_rule *jit_tables_find(const struct jit_tables *tables, u64 address,
					     u64 time);
void jit_tables_free(struct jit_tables *tables);

#endif
