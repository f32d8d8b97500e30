/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lists of mappings that the reader fetches by id. Those of samples lie in an arena that is
 * written in a circle, and an id is a position in it. Those that the reader asks for are apart.
 */
#ifndef STACKWELL_SPACES_H
#define STACKWELL_SPACES_H

#include <linux/siphash.h>

#include "maps/mappings.h"

#define RECENT_SPACES 256

/* A space is a head and its mappings. */
union space_part {
	struct {
		u64 digest; /* of the rest, since a space can be overwritten at any time */
		u64 image;
		u64 stack_start;
		u32 count;
		u32 id;
	} head;
	struct stackwell_mapping mapping;
};

struct spaces {
	union space_part *arena;
	u32 size; /* in parts: a power of two */
	bool ids_wrap;
	siphash_key_t key;
	atomic64_t next;

	struct mutex lock; /* for the listings */
	struct list_head listings; /* the newest first */
	u64 listed_parts;
};

/* What one CPU has lately put in the arena, so that samples share it. */
struct recent_spaces {
	struct {
		u64 digest, position;
	} list[RECENT_SPACES];
};

/* For samples that fill @ring_bytes. On failure, sw_spaces_deinit() undoes what was done. */
int sw_spaces_init(struct spaces *spaces, u64 ring_bytes, bool ids_wrap);
void sw_spaces_deinit(struct spaces *spaces);
/* Of the current process. Returns its id, or 0 if they have run out. May run in NMI. */
u32 sw_spaces_add(struct spaces *spaces, struct recent_spaces *recent, struct mappings *mappings,
		  u64 image);
/* Lists all that @task has. Returns the id, or a negative errno. */
s64 sw_spaces_list(struct spaces *spaces, struct files *files, struct task_struct *task);
int sw_spaces_describe(struct spaces *spaces, struct stackwell_space *request);
void sw_spaces_sweep(struct spaces *spaces);

#endif
