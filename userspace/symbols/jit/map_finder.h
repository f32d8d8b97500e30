/* SPDX-License-Identifier: GPL-2.0 */
/* Finds a process's perf map, in a folder where anybody may have put anything. */
#ifndef SYMBOLS_JIT_MAP_FINDER_H
#define SYMBOLS_JIT_MAP_FINDER_H

#include <sys/stat.h>

#include "base/process.h"

struct map_finder {
	int pid;
	bool was_seen; /* alive, so that @facts hold */
	struct process_facts facts;
	u64 not_before; /* an older map is an earlier process's; in nanoseconds since 1970 */
	/* Its /tmp where that is not ours, or -1. Kept, as many maps are written at exit. */
	int tmp;
	bool has_warned;
	char name[32]; /* of the map last opened */
};

/*
 * For the process that had @pid at @sampled_at, on CLOCK_MONOTONIC. One that is gone already is
 * taken to have started at @otherwise_started. The caller closes @finder->tmp.
 */
void map_finder_init(struct map_finder *finder, int pid, u64 otherwise_started, u64 sampled_at);
/* Returns -1 if there is no map, or after one warning if it is not to be trusted. */
int map_finder_open(struct map_finder *finder);
/* As map_finder_open(), for a jitdump that the process mapped from @path. */
int map_finder_open_jitdump(struct map_finder *finder, const char *path);

#endif
