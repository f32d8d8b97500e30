/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The executable mappings that one sample has proved, so that it looks each up once. They may
 * overlap. Needs interrupts off, and may run in NMI.
 */
#ifndef STACKWELL_MAPPINGS_H
#define STACKWELL_MAPPINGS_H

#include "maps/lookup.h"

#define MAX_MAPPINGS 256
#define MAX_MEMO_MAPPINGS 32
#define SEEN_RANGES 32

struct mappings_version {
	u32 sweeps; /* if it is the same later, no file has been freed */
	u64 changes; /* if it is the same later, so are the mappings; or 0 */
};

struct mappings {
	struct lookup lookup;
	struct mappings_version version;
	bool is_recalled; /* the list has all mappings of the memo's frames */
	u8 lack; /* an enum stackwell_end: why an address is missing that may be code; or ABSENT */
	u32 count;
	struct mapping list[MAX_MAPPINGS + 1]; /* the last is for one that does not fit */

	/* For sw_mappings_add_word(): what it has dealt with, the most common first. */
	u32 lookups_left;
	u32 nr_seen;
	struct {
		u64 start, size;
	} seen[SEEN_RANGES];
};

/* Those that a thread's last walk had. Their files may be gone after a sweep. */
struct memo_mappings {
	struct mappings_version version;
	u32 count;
	struct mapping list[MAX_MEMO_MAPPINGS];
};

/* Where a search of one program's mappings has got to. CPUs may race for it harmlessly. */
struct mapping_search {
	u64 image;
	u64 below;
	u64 paid_off_at;
};

/* Empties the list. The lookup has been set up. */
void sw_mappings_begin(struct mappings *mappings, enum lookup_purpose purpose, u32 lookups);
/* Sets *@found even where there is no code, until the next call. */
enum proof sw_mappings_prove(struct mappings *mappings, u64 address, struct mapping **found);

/* Before the walk: takes over those of the memo's mappings that are quickly seen to hold. */
void sw_mappings_recall(struct mappings *mappings, const struct memo_mappings *memo);
/* As env_memo_code_holds(). */
bool sw_mappings_check_memo(struct mappings *mappings, const struct memo_mappings *memo,
			    u32 *cells);
/*
 * For a memo of @cells cells, of which @kept_cells are old, or NO_CELLS. False if they do not fit.
 */
bool sw_mappings_remember(const struct mappings *mappings, struct memo_mappings *memo, u32 cells,
			  u32 kept_cells);

static inline bool sw_mappings_have_generated_code(const struct mappings *mappings)
{
	for (u32 i = 0; i < mappings->count; i++) {
		if (!mappings->list[i].file)
			return true;
	}
	return false;
}

/* These add what the reader needs, and no walk has entered. */

/* The code that a word of a stack would return to, or be interrupted at. */
void sw_mappings_add_word(struct mappings *mappings, u64 word);
/* All there are. Returns whether it could. */
bool sw_mappings_add_all(struct mappings *mappings);
/* The code of the file whose data is at @address. */
void sw_mappings_add_code_before(struct mappings *mappings, u64 address);
/* Now and then, a few that could be a jitdump file or a runtime. Returns whether there was any. */
bool sw_mappings_search(struct mappings *mappings, struct mapping_search *search, u64 image);

#endif
