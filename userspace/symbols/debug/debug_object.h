/* SPDX-License-Identifier: GPL-2.0 */
/* While viewing: what the files at hand say about one recorded object. Each is read on demand. */
#ifndef SYMBOLS_DEBUG_DEBUG_OBJECT_H
#define SYMBOLS_DEBUG_DEBUG_OBJECT_H

#include "elf/symbol_table.h"
#include "symbols/debug/locator.h"
#include "symbols/debug/source_index.h"

struct debug_object;

struct debug_object *debug_object_create(struct locator *locator, const struct object *object);
void debug_object_destroy(struct debug_object *debug);

bool debug_object_has_names(struct debug_object *debug);
/* The value of a symbol, such as "_stext". */
bool debug_object_address_of(struct debug_object *debug, const char *name, u64 *address);
/* Addresses are the file's own. */
bool debug_object_symbol(struct debug_object *debug, u64 address, struct symbol *symbol);
void debug_object_source(struct debug_object *debug, u64 address, unsigned int wanted,
			 struct source_frames *frames);
/*
 * For a file with no build-id: whether it has the function @recorded at @address. If not, it is
 * another build, and says nothing from now on.
 */
bool debug_object_confirm(struct debug_object *debug, u64 address, const struct symbol *recorded);

#endif
