/* SPDX-License-Identifier: GPL-2.0 */
/* What a JVM's file says of its own structures, in the tables that it keeps for debuggers. */
#ifndef RUNTIME_HOTSPOT_STRUCTS_H
#define RUNTIME_HOTSPOT_STRUCTS_H

#include "runtime/static_data.h"

struct hotspot_entry {
	const char *type;
	const char *field; /* "" in a type's own entry */
	u64 value; /* an offset, a static field's address, or a type's size */
};

struct hotspot {
	struct binary *binary;
	struct static_data data;
	VECTOR(struct hotspot_entry) entries;
	u32 version; /* of the JDK; 0 if it is not known */
	bool is_incomplete; /* something that was asked for is missing, so the recipe is useless */
};

void hotspot_open(struct hotspot *vm, struct binary *binary);
void hotspot_close(struct hotspot *vm);

/* A @name is as "Method::_constMethod". */
bool hotspot_has(const struct hotspot *vm, const char *name);
/* Not for a structure's first field: an offset that was not found reads as 0. */
s64 hotspot_offset(struct hotspot *vm, const char *name);
s64 hotspot_offset_or_zero(struct hotspot *vm, const char *name);
s64 hotspot_size(struct hotspot *vm, const char *type);
/* What to add to the register BASE for a static field. */
s64 hotspot_static(struct hotspot *vm, const char *name);
/* The same for the variable of a -XX option, or 0 if there is none. */
s64 hotspot_option(struct hotspot *vm, const char *name);

#endif
