/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers byte strings from 1, giving equal ones the same number. All zeros is an empty set. */
#ifndef BASE_INTERN_H
#define BASE_INTERN_H

#include "base/alloc.h"
#include "base/map.h"

struct interned {
	char *bytes; /* followed by a NUL; stays in place until the set is freed */
	size_t size;
};

struct intern_set {
	VECTOR(struct interned) strings;
	struct map by_hash;
	size_t total_bytes;
};

u32 intern(struct intern_set *set, const void *bytes, size_t size);
/* Returns the set's own copy, as a C string. */
const char *intern_text(struct intern_set *set, const void *bytes, size_t size);
/* Leaves the set empty, and fit for use. */
void intern_set_free(struct intern_set *set);

#endif
