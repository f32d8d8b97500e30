/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel part of a chain, as an architecture's unwinder fills it. May run in NMI. */
#ifndef STACKWELL_KERNEL_CHAIN_H
#define STACKWELL_KERNEL_CHAIN_H

#include <linux/stackwell.h>

struct kernel_chain {
	u64 *words; /* with room for max_frames + max_markers */
	u32 count;
	u32 markers;
	u32 max_frames;
	u32 max_markers;
	u8 end;
	bool takes_gaps;
};

/* These return false, and set the end, if a limit stops the walk. */
static inline bool sw_kernel_chain_add(struct kernel_chain *chain, unsigned long address)
{
	if (chain->count - chain->markers == chain->max_frames) {
		chain->end = STACKWELL_END_MAX_STACK;
		return false;
	}
	chain->words[chain->count++] = address;
	return true;
}

static inline bool sw_kernel_chain_add_gap(struct kernel_chain *chain)
{
	return !chain->takes_gaps || sw_kernel_chain_add(chain, STACKWELL_FRAME_GAP);
}

/* The next address is of an instruction that an interrupt or an exception cut into. */
static inline bool sw_kernel_chain_add_interrupt(struct kernel_chain *chain)
{
	if (chain->markers == chain->max_markers) {
		chain->end = STACKWELL_END_MAX_CONTEXTS;
		return false;
	}
	chain->words[chain->count++] = STACKWELL_MARKER_INTERRUPT;
	chain->markers++;
	return true;
}

#endif
