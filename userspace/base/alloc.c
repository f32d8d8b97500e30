// SPDX-License-Identifier: GPL-2.0
#include "base/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"

void *check_allocation(void *memory)
{
	if (!memory) {
		fail("out of memory");
		exit(EXIT_FAILURE);
	}
	return memory;
}

void *xmalloc(size_t size)
{
	return check_allocation(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
	return check_allocation(calloc(count ? count : 1, size));
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return check_allocation(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return check_allocation(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
	return check_allocation(strndup(text, length));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	return check_allocation(length < 0 ? NULL : text);
}

void *vector_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
	*capacity = MAX(MAX(wanted, 16), *capacity + *capacity / 2);
	return xreallocarray(items, *capacity, item_size);
}
