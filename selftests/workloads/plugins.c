// SPDX-License-Identifier: GPL-2.0
/*
 * plugins FOLDER SECONDS ROUNDS [page-out] [map]: loads FOLDER/plugin_a.so, _b and _c in turn, each
 * at the address of the last, and works for ROUNDS in a callback under it.
 *
 *   main; descend (20 times); swap_plugins; use_plugin; only_in_X; call_back; spin
 *
 * The thread is named in_X from before X is loaded until after it is unloaded. Under a and b the
 * stack has the same bytes, so only the mapping tells them apart. c has a larger frame.
 *
 *   page-out   the callback takes its caller's page out of the page table
 *   map        another thread maps and unmaps memory meanwhile
 *
 * Prints how many plugins were loaded, and how many of those at the address of the one before.
 */
#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "load.h"

#define DEPTH 20
#define NR_PLUGINS 3
#define LEAST_LOADS 9 /* however slow the machine is */
#define FAULTS_PER_CALL 16
#define MAPPER_ROUNDS 20000

static const char *folder;
static long long end;
static long rounds, loads, loads_in_place;
static bool pages_out;
static size_t page_bytes;
static char *scratch, *callers_page;

static void discard(char *start, size_t pages)
{
	if (madvise(start, pages * page_bytes, MADV_DONTNEED))
		err(1, "madvise");
}

static FRAME void call_back(void)
{
	/* MADV_PAGEOUT is a mere hint, and would need swap space for a file in tmpfs. */
	if (pages_out)
		discard(callers_page, 1);
	discard(scratch, FAULTS_PER_CALL);
	for (int i = 0; i < FAULTS_PER_CALL; i++)
		((volatile char *)scratch)[i * page_bytes] = 1;
	spin(rounds);
	KEEP_FRAME();
}

static FRAME void use_plugin(char letter)
{
	char path[PATH_MAX], name[16], *page;
	void (*entry)(void (*callee)(void));
	void *plugin;

	snprintf(name, sizeof(name), "in_%c", letter);
	prctl(PR_SET_NAME, name);
	snprintf(path, sizeof(path), "%s/plugin_%c.so", folder, letter);
	snprintf(name, sizeof(name), "only_in_%c", letter);
	plugin = dlopen(path, RTLD_NOW);
	entry = plugin ? dlsym(plugin, name) : NULL;
	if (!entry)
		errx(1, "%s", dlerror());
	page = (char *)((uintptr_t)entry & -page_bytes);
	loads_in_place += page == callers_page;
	callers_page = page;
	entry(call_back);
	dlclose(plugin);
}

static FRAME void swap_plugins(void)
{
	for (; loads < LEAST_LOADS || now_ns() < end; loads++)
		use_plugin((char)('a' + loads % NR_PLUGINS));
	prctl(PR_SET_NAME, "plugins");
	KEEP_FRAME();
}

/* Always in one place, or it would take the addresses that a plugin has just left. */
static void *map_for_ever(void *unused)
{
	char *buffer = map_anonymous(BUFFER_BYTES, PROT_NONE);

	for (;;) {
		if (mmap(buffer, BUFFER_BYTES, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1,
			 0) == MAP_FAILED)
			err(1, "mmap");
		spin(MAPPER_ROUNDS);
	}
	return unused;
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: plugins FOLDER SECONDS ROUNDS [page-out] [map]");
	folder = argv[1];
	rounds = atol(argv[3]);
	page_bytes = sysconf(_SC_PAGESIZE);
	scratch = map_anonymous(FAULTS_PER_CALL * page_bytes, PROT_READ | PROT_WRITE);
	for (int i = 4; i < argc; i++) {
		if (!strcmp(argv[i], "page-out"))
			pages_out = true;
		else if (!strcmp(argv[i], "map"))
			start_thread_with(NULL, map_for_ever, NULL);
		else
			errx(2, "no option '%s'", argv[i]);
	}
	end = now_ns() + ns_from_seconds(argv[2]);
	descend(DEPTH, swap_plugins);
	printf("%ld %ld\n", loads, loads_in_place);
	return 0;
}
