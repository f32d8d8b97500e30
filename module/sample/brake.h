/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Holds one sampler on one CPU to its share of max_cpu_percent. Time spent is a debt that passing
 * time pays off. Samples without a chain may take a fifth of the share, and walks all that those
 * leave. May run in NMI, where an update that it overwrites is merely not charged.
 */
#ifndef STACKWELL_BRAKE_H
#define STACKWELL_BRAKE_H

#include <linux/math64.h>
#include <linux/time64.h>

#include "parameters.h"

/* The debt that is allowed, which is the time over which the share is an average. */
#define BRAKE_WINDOW_NS (250 * NSEC_PER_MSEC)

enum brake_account {
	BRAKE_WALKS,
	BRAKE_BARE_SAMPLES,
};

struct brake {
	u64 paid_off_at[2];
};

/* The debt may be more by @overdraft, up to twice the window. */
static inline bool sw_brake_allows(const struct brake *brake, enum brake_account account, u64 now,
				   u64 overdraft)
{
	return brake->paid_off_at[account] <
	       now + BRAKE_WINDOW_NS + min_t(u64, overdraft, BRAKE_WINDOW_NS);
}

static inline void sw_brake_charge(struct brake *brake, enum brake_account account, u64 start,
				   u64 spent, unsigned int samplers)
{
	u64 debt = div_u64(spent * samplers * 100, READ_ONCE(sw_max_cpu_percent));
	u64 *paid_off_at = brake->paid_off_at;

	/* The ends of waits are charged unasked, and must not stop walks long after a storm. */
	if (account == BRAKE_BARE_SAMPLES && paid_off_at[account] > start + 2 * BRAKE_WINDOW_NS)
		return;
	paid_off_at[BRAKE_WALKS] = max(paid_off_at[BRAKE_WALKS], start) + debt;
	if (account == BRAKE_BARE_SAMPLES)
		paid_off_at[account] = max(paid_off_at[account], start) + 5 * debt;
}

#endif
