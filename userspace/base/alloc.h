/* SPDX-License-Identifier: GPL-2.0 */
/* Allocation that ends the program, with a message, when memory runs out. */
#ifndef BASE_ALLOC_H
#define BASE_ALLOC_H

#include <stdlib.h>
#include <unistd.h>

#include "base/types.h"

#define NEVER_NULL __attribute__((returns_nonnull))

static inline void free_variable(void *variable)
{
	free(*(void **)variable);
}

/* Marks a local pointer, vector or map that is freed at its scope's end. It must be initialized. */
#define AUTO_FREE __attribute__((cleanup(free_variable)))

static inline void close_variable(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Likewise for a descriptor, which may be -1. */
#define AUTO_CLOSE __attribute__((cleanup(close_variable)))

/* Passes on what another allocator has returned. */
NEVER_NULL void *check_allocation(void *memory);
NEVER_NULL void *xmalloc(size_t size);
NEVER_NULL void *xcalloc(size_t count, size_t size);
NEVER_NULL void *xreallocarray(void *old, size_t count, size_t size);
NEVER_NULL char *xstrdup(const char *text);
NEVER_NULL char *xstrndup(const char *text, size_t length);
NEVER_NULL char *xasprintf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A growing array. All zeros is an empty one. */
#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

NEVER_NULL void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for @wanted items in all. */
#define vector_reserve(v, wanted)                                                      \
	((wanted) > (v)->capacity ?                                                    \
		 (void)((v)->items = vector_grow((v)->items, &(v)->capacity, (wanted), \
						 sizeof((v)->items[0]))) :             \
		 (void)0)
/* Points to a new, uninitialized last item. */
#define vector_push(v) (vector_reserve(v, (v)->count + 1), &(v)->items[(v)->count++])
/* Gives back the room that is not in use. */
#define vector_trim(v)                                                              \
	((v)->items = xreallocarray((v)->items, (v)->count, sizeof((v)->items[0])), \
	 (v)->capacity = (v)->count)
#define vector_free(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

#endif
