// SPDX-License-Identifier: GPL-2.0
/* The library is loaded on demand: it brings some thirty others, which would slow every start. */
#include "symbols/debug/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"

#define LIBRARY "libdebuginfod.so.1"
#define PATIENCE_NS (NSEC_PER_SEC / 2)

static void *client;
static int (*find)(void *client, const unsigned char *id, int size, char **path);
static u64 asked_at;
static bool shows_progress;
static bool has_failed; /* and is not asked again */
static bool has_warned;

bool debuginfod_is_wanted(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");

	return urls && urls[strspn(urls, " ")];
}

/* A server that has not said how much will come gives a @total of 0 or less. */
static int show_progress(void *asker, long done, long total)
{
	u64 waited = now_ns() - asked_at;

	(void)asker;
	if (waited < PATIENCE_NS)
		return 0;
	fprintf(stderr, "\033[Kwaiting for DEBUGINFOD_URLS: %llu s", waited / NSEC_PER_SEC);
	if (total > 0)
		fprintf(stderr, ", %ld of %ld KiB", done / 1024, total / 1024);
	fputc('\r', stderr);
	shows_progress = true;
	return 0;
}

static void ask_for_progress(void *library)
{
	void (*set)(void *client, int (*show)(void *, long, long)) =
		dlsym(library, "debuginfod_set_progressfn");

	if (set && isatty(STDERR_FILENO))
		set(client, show_progress);
}

static bool begin(void)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	void *(*create)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;

	if (create) {
		find = dlsym(library, "debuginfod_find_debuginfo");
		client = find ? create() : NULL;
	}
	has_warned = has_failed = !client;
	if (has_failed)
		warning("DEBUGINFOD_URLS is set, but %s cannot be loaded: install libdebuginfod1",
			LIBRARY);
	else
		ask_for_progress(library);
	return client;
}

int debuginfod_fetch(const struct build_id *id)
{
	int result;

	if (!id->size || has_failed || !debuginfod_is_wanted() || (!client && !begin()))
		return -1;
	asked_at = now_ns();
	result = find(client, id->bytes, (int)id->size, NULL);
	if (shows_progress)
		fputs("\033[K", stderr);
	shows_progress = false;
	/* A server that is down would cost its timeout for every file. */
	has_failed = result == -ECONNREFUSED || result == -EHOSTUNREACH || result == -ETIME;
	if (result < 0 && result != -ENOENT && !has_warned) {
		warning("no debug files from DEBUGINFOD_URLS: %s", strerror(-result));
		has_warned = true;
	}
	return MAX(result, -1);
}

void debuginfod_report_miss(const char *path, bool was_answered)
{
	if (has_warned || !debuginfod_is_wanted())
		return;
	warning("no debug file for %s from DEBUGINFOD_URLS: %s", path,
		was_answered ? "what came is damaged, or of another build" :
			       "the server has none, or has answered with an error");
	has_warned = true;
}
