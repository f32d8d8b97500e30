/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows all paths from a place that is supposed to have some frame, and tells what they show.
 * Whoever supposed it then keeps the result, or takes it back.
 */
#ifndef UNWIND_LINK_PATHS_H
#define UNWIND_LINK_PATHS_H

#include "unwind/link_state.h"

#define LINK_CELL_BYTES 2

#define CELL_BEGINS (1U << 0) /* an instruction begins here */
#define CELL_INSIDE (1U << 1) /* one goes on here */
#define CELL_DELAY_SLOT (1U << 2)
#define CELL_DATA (1U << 3)
#define CELL_AMBIGUOUS (1U << 4) /* the frame depends on the processor's flags */
#define CELL_OPEN_JUMP (1U << 5) /* it leads to unknown places, and keeps its frame */
#define CELL_AFTER_SLOT (1U << 6) /* a delay slot, with the frame that it leaves */

/* What paths have shown. */
#define SHOWS_RETURN (1U << 0) /* to the caller, with all of its registers */
#define SHOWS_TAIL_CALL (1U << 1) /* of what is known to be a function */
#define SHOWS_JOIN (1U << 2) /* with code that was kept before, and has the same frame */
#define SHOWS_WAY_OUT (1U << 3) /* a jump to some unknown place, without a frame */
#define SHOWS_OPEN_JUMP (1U << 4) /* likewise, with one */
#define SHOWS_SAVED_LINK (1U << 5)
#define SHOWS_CALL (1U << 6) /* with the return address saved */
#define SHOWS_FREE_SP (1U << 7) /* only the frame pointer tells where the frame is */
#define SHOWS_BAD_RETURN (1U << 8) /* after some call, one that does not fit the frame */
#define SHOWS_NONSENSE (1U << 9) /* before any call, something that cannot be */
#define SHOWS_OWN_JOIN (1U << 10)
#define SHOWS_FAR_JUMP (1U << 11) /* out of the gap, without a frame, to what may be a function */
#define SHOWS_COLD_PART (1U << 12) /* likewise, with a frame */
#define SHOWS_GROWTH (1U << 13) /* beyond the frame that was supposed */

struct link_cell {
	/* These three are for CELL_BEGINS and CELL_AFTER_SLOT. */
	u32 frame; /* an index in the frames */
	u32 function;
	u8 encoding;
	u8 flags;
};

struct link_path {
	struct link_place place;
	u64 callee; /* of the call after which it begins, or 0 */
	u8 jumps_outside; /* since it left the gap */
	u8 assumed; /* a condition that holds, or 0 */
	bool is_aside; /* another path passes these instructions, for the opposite condition */
	struct link_state state;
};

struct link_change {
	u32 index;
	struct link_cell before;
};

struct link_paths {
	const struct link_decoder *decoder;
	const struct canvas *canvas;
	const struct code_bytes *region;
	u64 start; /* of the cells */
	u64 end;
	struct link_cell *cells;
	VECTOR(struct link_frame) frames;
	VECTOR(struct link_place) callees; /* of what has been kept, and what is being tried */
	struct map dead_ends; /* the callees after which some path has failed */
	u64 budget; /* instructions */

	/* Of the latest attempt. */
	u32 function;
	u32 shown;
	s32 first_sp;
	size_t first_frame;
	size_t first_callee;
	VECTOR(struct link_change) changes;
	VECTOR(struct link_path) branches;
	VECTOR(struct link_path) doubtful; /* after calls, and from tables */
};

void link_paths_init(struct link_paths *paths, const struct link_decoder *decoder,
		     const struct code_bytes *gap, const struct canvas *canvas);
void link_paths_deinit(struct link_paths *paths);

/* NULL outside the gap. */
static inline struct link_cell *link_paths_cell(const struct link_paths *paths, u64 address)
{
	return address >= paths->start && address < paths->end ?
		       &paths->cells[(address - paths->start) / LINK_CELL_BYTES] :
		       NULL;
}

/* Returns false once the budget is used up, as only a crafted file does. */
static inline bool link_paths_spend(struct link_paths *paths, u64 cost)
{
	paths->budget -= MIN(paths->budget, cost);
	return paths->budget;
}

void link_paths_decode(struct link_paths *paths, struct link_place place,
		       struct link_instruction *found);
/* Gives the cells that it reaches to @function. Returns SHOWS_ flags. */
u32 link_paths_try(struct link_paths *paths, struct link_place place, struct link_frame frame,
		   u32 function);
void link_paths_take_back(struct link_paths *paths);

#endif
