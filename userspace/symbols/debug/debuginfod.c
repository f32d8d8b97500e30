// SPDX-License-Identifier: GPL-2.0
/* The library is loaded on demand: it brings some thirty others, which would slow every start. */
#include "symbols/debug/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/message.h"

#define LIBRARY "libdebuginfod.so.1"

static void *client;
static int (*find)(void *client, const unsigned char *id, int size, char **path);
static bool has_failed; /* and is not asked again */

bool debuginfod_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

static bool begin(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	void *(*create)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;

	if (create) {
		find = dlsym(library, "debuginfod_find_debuginfo");
		client = find ? create() : NULL;
	}
	has_failed = !client;
	if (has_failed)
		warning("DEBUGINFOD_URLS is set, but %s cannot be loaded: install libdebuginfod1",
			LIBRARY);
	return client;
}

int debuginfod_fetch(const struct build_id *id)
{
	int result;

	if (!id->size || has_failed || !debuginfod_is_wanted() || (!client && !begin()))
		return -1;
	result = find(client, id->bytes, (int)id->size, NULL);
	/* A server that is down would cost its timeout for every file. */
	if (result == -ECONNREFUSED || result == -EHOSTUNREACH || result == -ETIME) {
		warning("no debug files from DEBUGINFOD_URLS: %s", strerror(-result));
		has_failed = true;
	}
	return MAX(result, -1);
}
