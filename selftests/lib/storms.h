/* SPDX-License-Identifier: GPL-2.0 */
/* Work for the torture run to sample. Each call is one round, and @seed decides all of it. */
#ifndef SELFTESTS_STORMS_H
#define SELFTESTS_STORMS_H

#include <sys/types.h>

#include "lib/system.h"

/* Forks, execs, exits and kills, from processes with and without threads. */
void storm_of_processes(u64 *seed);
/* Loads and unloads a library, and maps and unmaps code, in several threads. */
void storm_of_mappings(u64 *seed);
/* Spins on frames that another thread rewrites, unmaps and maps again. */
void storm_of_wild_frames(u64 *seed);
/* Loads libraries at one address in turn, with callers paged out and a thread that maps. */
void storm_of_plugins(u64 *seed);
/* A server whose threads compute, contend for mmap_lock and generate code. */
void storm_of_servers(u64 *seed);
/* Runs a program from a file system of its own, deletes it, and unmounts that. */
void storm_of_mounts(u64 *seed);
/* Runs a program under another tool's uprobes and kprobes, and those of returns. One at a time. */
void storm_of_probes(u64 *seed);

/* Turns a RAM disk into swap space, and off again. */
void swap_begin(void);
void swap_end(void);
void swap_out_stack(pid_t pid);

#endif
