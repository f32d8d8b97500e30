/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An interrupted function may have no frame, or not yet, or no longer; and its link register may
 * hold its return address, or that of a call that it has made. Following frame records blindly
 * would skip its caller, and trusting the register would invent one. What the code goes on to do
 * tells which it is: it cannot call without a frame, or return without dropping it.
 */
#ifndef STACKWELL_LOOKAHEAD_H
#define STACKWELL_LOOKAHEAD_H

#include <stackwell/isa.h>

#define MAX_LOOKAHEAD 384 /* instructions */
#define MAX_JUMPS 16
#define MAX_UNTRIED 12 /* branches */
#define MAX_PROLOGUE_BYTES 96
#define MAX_LEAF_BYTES 2048

struct frame_progress {
	bool has_frame;
	bool link_is_saved; /* and the register is not to be trusted */
	bool chain_is_unset;
	bool is_guess; /* if it is wrong, the function's caller is skipped */
};

/* The bytes at @address, the first of them lowest; 0 where they cannot be read. */
typedef u64 code_reader(void *context, u64 address);

/*
 * Whether @link follows a call of the function at @pc, and none of its code so far saves it. On
 * arm such a function may have a record of the frame pointer alone, which sets *@has_frame.
 */
HOT_INLINE bool link_leads_here(const struct isa *isa, u64 pc, u64 link, code_reader *read,
				void *context, bool *has_frame)
{
	u64 address = link - isa->call_length;
	struct instruction next = instruction_from(isa, read(context, address));

	address += next.distance;
	if (next.effects != CALLS || !next.distance || pc - address > MAX_LEAF_BYTES)
		return false;
	for (; address < pc; address += next.length) {
		next = instruction_from(isa, read(context, address));
		*has_frame |= next.effects & MAKES_FRAME;
		if (next.effects & (SAVES_LINK | COPIES_LINK | CALLS) ||
		    (*has_frame && isa->id != STACKWELL_ISA_ARM))
			return false;
	}
	return true;
}

/* A path through the code, and the effects of the instructions on it so far. */
struct code_path {
	s32 distance; /* from where it began */
	u32 seen;
};

/* Returns whether @seen tells how far the frame had got where the path began. */
HOT_INLINE bool path_is_telling(u32 seen, struct frame_progress *progress)
{
	bool link_is_saved = !(seen & COPIES_LINK);

	/* Once the frame has been dropped, a prologue is that of a function jumped to. */
	if (seen & (RETURNS | MAKES_FRAME | SAVES_LINK))
		*progress = (struct frame_progress){ seen & DROPS_FRAME,
						     link_is_saved && seen & RELOADS_LINK,
						     .is_guess = false };
	else if (seen & (CALLS | STORES_CHAIN) || (seen & DROPS_FRAME && seen & RELOADS_LINK))
		*progress =
			(struct frame_progress){ true, link_is_saved, seen & STORES_CHAIN, false };
	else
		return false;
	return true;
}

/* Whether an instruction with these effects lies shortly before @address, and no call after it. */
HOT_INLINE bool comes_after(const struct isa *isa, u64 address, u16 effects, code_reader *read,
			    void *context)
{
	for (u32 back = isa->shortest; back <= MAX_PROLOGUE_BYTES; back += isa->shortest) {
		u16 found = instruction_from(isa, read(context, address - back)).effects;

		if (found & (effects | CALLS))
			return !(found & CALLS);
	}
	return false;
}

/* Instructions like a prologue's serve other ends in the middle of a function, such as alloca(). */
HOT_INLINE u16 effects_in_context(const struct isa *isa, u16 effects, u64 address,
				  code_reader *read, void *context)
{
	if (isa->prologue_effects && effects & MAKES_FRAME &&
	    !comes_after(isa, address, isa->prologue_effects, read, context))
		return 0;
	if (isa->prologue_effects & SAVES_FP && effects & SAVES_LINK &&
	    instruction_from(isa, read(context, address - 4)).effects & COMPUTES_LINK)
		return CALLS; /* which needs a frame and a saved link, as this does */
	if (effects & STORES_R0)
		return comes_after(isa, address, COPIES_LINK, read, context) ? COPIES_LINK : 0;
	return effects;
}

/* Returns false if @address has been jumped to before, or too many others have. */
HOT_INLINE bool is_first_jump(u32 *targets, u32 *count, u64 address)
{
	for (u32 i = 0; i < *count; i++) {
		if (targets[i] == (u32)address)
			return false;
	}
	if (*count == MAX_JUMPS)
		return false;
	targets[(*count)++] = address;
	return true;
}

HOT_INLINE struct frame_progress look_ahead(const struct isa *isa, u64 pc, u64 link,
					    code_reader *read, void *context)
{
	struct code_path path = { 0 }, untried[MAX_UNTRIED];
	u32 targets[MAX_JUMPS], nr_targets = 0, nr_untried = 0;
	struct frame_progress progress;

	for (int i = 0; i < MAX_LOOKAHEAD; i++) {
		u64 address = pc + path.distance;
		struct instruction next = instruction_from(isa, read(context, address));
		struct code_path other = { (u32)path.distance + next.distance, path.seen };

		path.seen |= effects_in_context(isa, next.effects, address, read, context) &
			     ~(path.seen & RELOADS_LINK ? COPIES_LINK : 0);
		if (path_is_telling(path.seen, &progress))
			return progress;
		if (next.effects & BRANCHES && nr_untried < MAX_UNTRIED)
			untried[nr_untried++] = other;
		if (!(next.effects & (JUMPS | LEADS_ANYWHERE))) {
			path.distance += next.length;
		} else if (next.effects & JUMPS &&
			   is_first_jump(targets, &nr_targets, other.distance)) {
			path = other;
		} else {
			while (nr_untried && !is_first_jump(targets, &nr_targets,
							    untried[nr_untried - 1].distance))
				nr_untried--;
			if (!nr_untried)
				break;
			path = untried[--nr_untried];
		}
	}
	/* An endless loop, a jump table or a long calculation. Most such code has a frame. */
	progress = (struct frame_progress){ 0 };
	if (link_leads_here(isa, pc, link, read, context, &progress.has_frame))
		return progress;
	return (struct frame_progress){ true, true, .is_guess = true };
}

#endif
