/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interrupted function may have no frame, or not yet, or no longer; and its link register may
 * hold its return address, or that of a call that it has made. Following frame records blindly
 * would skip its caller, and trusting the register would invent one. What the code goes on to do
 * tells which it is: it cannot call without a frame, or return without dropping it.
 */
#ifndef STACKWELL_LOOKAHEAD_H
#define STACKWELL_LOOKAHEAD_H

#include <stackwell/instruction.h>

#define MAX_LOOKAHEAD 96 /* instructions */
#define MAX_LEAF_BYTES 2048

struct frame_progress {
	bool has_frame;
	bool link_is_saved; /* and the register is not to be trusted */
	bool chain_is_unset;
};

/* The bytes at @address, the first of them lowest; 0 where they cannot be read. */
typedef u64 code_reader(void *context, u64 address);

/* Whether @link follows a call of the function at @pc, and none of its code so far saves it. */
HOT_INLINE bool link_leads_here(const struct isa *isa, u64 pc, u64 link, code_reader *read,
				void *context)
{
	u64 address = link - (isa->id == STACKWELL_ISA_S390X ? 6 : 4);
	struct instruction next = instruction_from(isa, read(context, address));

	address += next.distance;
	if (next.effects != CALLS || !next.distance || pc - address > MAX_LEAF_BYTES)
		return false;
	for (; address < pc; address += next.length) {
		next = instruction_from(isa, read(context, address));
		if (next.effects & (SAVES_LINK | COPIES_LINK | MAKES_FRAME | CALLS))
			return false;
	}
	return true;
}

HOT_INLINE struct frame_progress look_ahead(const struct isa *isa, u64 pc, u64 link,
					    code_reader *read, void *context)
{
	u64 address = pc, way_out = 0; /* of a loop that a jump closes */
	u32 seen = 0;

	for (int i = 0; i < MAX_LOOKAHEAD && !(seen & LEADS_ANYWHERE); i++) {
		struct instruction next = instruction_from(isa, read(context, address));
		u64 target = address + next.distance;
		bool link_is_saved;

		seen |= next.effects & ~(seen & RELOADS_LINK ? COPIES_LINK : 0);
		link_is_saved = !(seen & COPIES_LINK);
		/* Once the frame has been dropped, a prologue is that of a function jumped to. */
		if (seen & (RETURNS | MAKES_FRAME | SAVES_LINK))
			return (struct frame_progress){ seen & DROPS_FRAME,
							link_is_saved && seen & RELOADS_LINK,
							false };
		if (seen & (CALLS | STORES_CHAIN) || (seen & DROPS_FRAME && seen & RELOADS_LINK))
			return (struct frame_progress){ true, link_is_saved, seen & STORES_CHAIN };
		if (next.effects & BRANCHES && next.distance > 0 && target > way_out)
			way_out = target;
		if (!(next.effects & JUMPS))
			address += next.length;
		else
			address = next.distance <= 0 && way_out > address ? way_out : target;
	}
	/* An endless loop, a jump table or a long calculation. Most such code has a frame. */
	if (link_leads_here(isa, pc, link, read, context))
		return (struct frame_progress){ false, false, false };
	return (struct frame_progress){ true, true, false };
}

#endif
