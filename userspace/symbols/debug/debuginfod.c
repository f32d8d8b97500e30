// SPDX-License-Identifier: GPL-2.0
/* The library is loaded on demand: it brings some thirty others, which would slow every start. */
#include "symbols/debug/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "base/message.h"

#define LIBRARY "libdebuginfod.so.1"

bool debuginfod_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

static bool begin(struct debuginfod *servers)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	void *(*create)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;

	if (create) {
		servers->find = dlsym(library, "debuginfod_find_debuginfo");
		servers->client = servers->find ? create() : NULL;
	}
	servers->has_failed = !servers->client;
	if (servers->has_failed)
		warning("DEBUGINFOD_URLS is set, but %s cannot be loaded: install libdebuginfod1",
			LIBRARY);
	return servers->client;
}

int debuginfod_fetch(struct debuginfod *servers, const struct build_id *id)
{
	int result;

	if (!id->size || servers->has_failed || !debuginfod_is_wanted() ||
	    (!servers->client && !begin(servers)))
		return -1;
	result = servers->find(servers->client, id->bytes, (int)id->size, NULL);
	/* A server that is down would cost its timeout for every file. */
	if (result == -ECONNREFUSED || result == -EHOSTUNREACH || result == -ETIME) {
		warning("no debug files from DEBUGINFOD_URLS: %s", strerror(-result));
		servers->has_failed = true;
	}
	return MAX(result, -1);
}
